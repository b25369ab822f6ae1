/* A library that defines one of tool.c's globals again. */
int twice[4];
