/* Usage: jail ROOT WORKDIR UID [NAME=VALUE]... -- PROGRAM [ARGUMENT]...
 * Unlike chroot(1), it keeps the LD_ variables away from its own loader. */
#include <errno.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int id = atoi(argv[3]);
    char **env = argv + 4, **command = env;
    while (strcmp(*command, "--")) command++;
    *command++ = NULL;
    if (chroot(argv[1]) || chdir(argv[2]) || setgroups(0, NULL) || setgid(id) || setuid(id)) {
        perror("jail");
        return 125;
    }
    alarm(60);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    /* A child that another test thread has just forked may still hold the file open for writing. */
    while (execve(command[0], command, env) && errno == ETXTBSY) usleep(1000);
    perror("jail");
    return 125;
}
