#pragma once

/* A C++ or Rust name without its parameters, which the caller frees; NULL for any other name. */
char *demangle(const char *name);
