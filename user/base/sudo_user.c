#include "base/sudo_user.h"

#include <errno.h>
#include <grp.h>
#include <linux/securebits.h>
#include <pwd.h>
#include <stdint.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

static bool read_id(const char *variable, unsigned int *id)
{
	const char *value = getenv(variable);
	unsigned long number;
	char *end;

	if (!value || !*value)
		return false;
	number = strtoul(value, &end, 10);
	*id = (unsigned int)number;
	return !*end && number < UINT32_MAX;
}

/* The static file cannot see an account in LDAP and the like. */
static void take_account_from_sudo(struct invoker *invoker)
{
	const char *name = getenv("SUDO_USER"), *home = getenv("SUDO_HOME");

	if (!name || !home)
		return;
	invoker->name = xstrdup(name);
	invoker->home = xstrdup(home);
}

static void read_account(struct invoker *invoker)
{
	const struct passwd *account = getpwuid(invoker->uid);

	if (!account) {
		take_account_from_sudo(invoker);
		return;
	}
	invoker->name = xstrdup(account->pw_name);
	invoker->home = xstrdup(account->pw_dir);
	while (getgrouplist(invoker->name, invoker->gid, invoker->groups,
			    &invoker->group_count) < 0)
		invoker->groups =
			xrealloc(invoker->groups,
				 (size_t)invoker->group_count * sizeof(gid_t));
}

void invoker_find(struct invoker *invoker)
{
	*invoker = (struct invoker){ 0 };
	invoker->under_sudo =
		geteuid() == 0 && read_id("SUDO_UID", &invoker->uid) &&
		read_id("SUDO_GID", &invoker->gid) && invoker->uid != 0;
	if (!invoker->under_sudo)
		return;
	invoker->groups = xcalloc(1, sizeof(gid_t));
	invoker->groups[0] = invoker->gid;
	invoker->group_count = 1;
	read_account(invoker);
}

void invoker_free(struct invoker *invoker)
{
	free(invoker->groups);
	free(invoker->name);
	free(invoker->home);
}

/* Returns NULL, or what kept the thread from taking the invoker's identity.
 * setfsuid and setfsgid report no failure: they return the previous id. So each
 * is called twice, and the second call tells whether the first took effect. */
static const char *take_file_identity(const struct invoker *invoker)
{
	int securebits = prctl(PR_GET_SECUREBITS);

	/* With this bit, root's capabilities survive the change of user. */
	if (securebits > 0 && securebits & SECBIT_NO_SETUID_FIXUP)
		return "the securebit no_setuid_fixup is set";
	/* glibc's setgroups would change every thread. */
	if (syscall(SYS_setgroups, invoker->group_count, invoker->groups))
		return "setgroups was refused";
	setfsgid(invoker->gid);
	if ((gid_t)setfsgid(invoker->gid) != invoker->gid)
		return "setfsgid was refused";
	setfsuid(invoker->uid);
	if ((uid_t)setfsuid(invoker->uid) != invoker->uid)
		return "setfsuid was refused";
	return NULL;
}

int invoker_enter(const struct invoker *invoker, struct problem *problem)
{
	const char *obstacle =
		invoker->under_sudo ? take_file_identity(invoker) : NULL;

	if (!obstacle)
		return 0;
	invoker_leave(invoker);
	return FAIL(
		problem,
		"cannot open files as user %u, who ran sudo: %s; run gctrace "
		"with CAP_SETUID, CAP_SETGID and no securebits, or unset "
		"SUDO_UID to open them as root",
		invoker->uid, obstacle);
}

void invoker_leave(const struct invoker *invoker)
{
	int saved_errno = errno;

	if (!invoker->under_sudo)
		return;
	setfsuid(geteuid());
	setfsgid(getegid());
	/* Root needs no groups. */
	syscall(SYS_setgroups, 0, NULL);
	errno = saved_errno;
}

int invoker_become(const struct invoker *invoker)
{
	if (!invoker->under_sudo)
		return 0;
	if (setgroups((size_t)invoker->group_count, invoker->groups) ||
	    setgid(invoker->gid) || setuid(invoker->uid))
		return -1;
	if (!invoker->name)
		return 0;
	if (setenv("HOME", invoker->home, 1) ||
	    setenv("USER", invoker->name, 1))
		return -1;
	return setenv("LOGNAME", invoker->name, 1);
}
