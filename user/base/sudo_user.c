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
static void take_account_from_sudo(struct sudo_user *sudo_user)
{
	const char *name = getenv("SUDO_USER"), *home = getenv("SUDO_HOME");

	if (!name || !home)
		return;
	sudo_user->name = xstrdup(name);
	sudo_user->home = xstrdup(home);
}

static void read_account(struct sudo_user *sudo_user)
{
	const struct passwd *account = getpwuid(sudo_user->uid);

	if (!account) {
		take_account_from_sudo(sudo_user);
		return;
	}
	sudo_user->name = xstrdup(account->pw_name);
	sudo_user->home = xstrdup(account->pw_dir);
	while (getgrouplist(sudo_user->name, sudo_user->gid, sudo_user->groups,
			    &sudo_user->group_count) < 0)
		sudo_user->groups = xrealloc(sudo_user->groups,
					     (size_t)sudo_user->group_count *
						     sizeof(gid_t));
}

void sudo_user_find(struct sudo_user *sudo_user)
{
	*sudo_user = (struct sudo_user){ 0 };
	sudo_user->under_sudo =
		geteuid() == 0 && read_id("SUDO_UID", &sudo_user->uid) &&
		read_id("SUDO_GID", &sudo_user->gid) && sudo_user->uid != 0;
	if (!sudo_user->under_sudo)
		return;
	sudo_user->groups = xcalloc(1, sizeof(gid_t));
	sudo_user->groups[0] = sudo_user->gid;
	sudo_user->group_count = 1;
	read_account(sudo_user);
}

void sudo_user_free(struct sudo_user *sudo_user)
{
	free(sudo_user->groups);
	free(sudo_user->name);
	free(sudo_user->home);
}

/* Returns NULL, or what kept the thread from taking the sudo user's identity.
 * setfsuid and setfsgid report no failure: they return the previous id. So each
 * is called twice, and the second call tells whether the first took effect. */
static const char *take_file_identity(const struct sudo_user *sudo_user)
{
	int securebits = prctl(PR_GET_SECUREBITS);

	/* With this bit, root's capabilities survive the change of user. */
	if (securebits > 0 && securebits & SECBIT_NO_SETUID_FIXUP)
		return "the securebit no_setuid_fixup is set";
	/* glibc's setgroups would change every thread. */
	if (syscall(SYS_setgroups, sudo_user->group_count, sudo_user->groups))
		return "setgroups was refused";
	setfsgid(sudo_user->gid);
	if ((gid_t)setfsgid(sudo_user->gid) != sudo_user->gid)
		return "setfsgid was refused";
	setfsuid(sudo_user->uid);
	if ((uid_t)setfsuid(sudo_user->uid) != sudo_user->uid)
		return "setfsuid was refused";
	return NULL;
}

int sudo_user_enter(const struct sudo_user *sudo_user, struct problem *problem)
{
	const char *obstacle =
		sudo_user->under_sudo ? take_file_identity(sudo_user) : NULL;

	if (!obstacle)
		return 0;
	sudo_user_leave(sudo_user);
	return FAIL(
		problem,
		"cannot open files as user %u, who ran sudo: %s; run gctrace "
		"with CAP_SETUID, CAP_SETGID and no securebits, or unset "
		"SUDO_UID to open them as root",
		sudo_user->uid, obstacle);
}

void sudo_user_leave(const struct sudo_user *sudo_user)
{
	int saved_errno = errno;

	if (!sudo_user->under_sudo)
		return;
	setfsuid(geteuid());
	setfsgid(getegid());
	/* Root needs no groups. */
	syscall(SYS_setgroups, 0, NULL);
	errno = saved_errno;
}

int sudo_user_become(const struct sudo_user *sudo_user)
{
	if (!sudo_user->under_sudo)
		return 0;
	if (setgroups((size_t)sudo_user->group_count, sudo_user->groups) ||
	    setgid(sudo_user->gid) || setuid(sudo_user->uid))
		return -1;
	if (!sudo_user->name)
		return 0;
	if (setenv("HOME", sudo_user->home, 1) ||
	    setenv("USER", sudo_user->name, 1))
		return -1;
	return setenv("LOGNAME", sudo_user->name, 1);
}
