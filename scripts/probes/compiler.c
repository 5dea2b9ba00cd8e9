/* Proves that the C compiler has the C library's headers, and links programs that run. */
#include <stdio.h>

int main(void) { return puts("compiled") < 0; }
