/* All that Debian's /usr/bin/node does. Its package may clash with another. */
int node_start(int argc, char **argv) __asm__("_ZN4node5StartEiPPc");

int main(int argc, char **argv)
{
	return node_start(argc, argv);
}
