/* Linked into the static file alone. */
#include <nss.h>

/* A static glibc would load the modules that the host's nsswitch.conf names.
 * They belong to another glibc, and can crash this one. "files" and "dns" are
 * built in. */
__attribute__((constructor)) static void use_built_in_name_services(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
	__nss_configure_lookup("hosts", "files dns");
}
