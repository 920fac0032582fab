/* Prints the sum of BYTES bytes that lie among its code. A breakpoint that the
 * kernel plants anywhere in there changes the sum. */
#include <stdio.h>

#ifndef BYTES
#define BYTES 4096
#endif
#define TEXT(number) #number
#define FILL(count) ".fill " TEXT(count) ", 1, 0x50\n"

extern const volatile unsigned char filler[];
__asm__(".text\nfiller:\n" FILL(BYTES));

int main(void)
{
	unsigned long sum = 0;

	for (long i = 0; i < BYTES; i++)
		sum += filler[i];
	return printf("%lu\n", sum) < 0;
}
