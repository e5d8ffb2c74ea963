/* SPDX-License-Identifier: MIT */
/* A shared object whose one symbol, ENTRY, is not the entry symbol. */
int ENTRY(void);

int ENTRY(void)
{
    return 0;
}
