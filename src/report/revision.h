/* Which version of a project a source file belongs to, as git knows it. */
#pragma once

/* Such as "v1.2-3-g1a2b3c4d5e6f", with a remark if the file differs from that commit. NULL if git
 * is missing or does not track the file. The caller frees it. */
char *revision_describe(const char *path);
