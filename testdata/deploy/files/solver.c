#include <stdio.h>
#include <string.h>
#include <unistd.h>

int solve(void);

int main(int count, char **words) {
    if (count > 1 && !strcmp(words[1], "--ping")) return solve();
    puts("ready");
    fflush(stdout);
    sleep(600);
    return solve();
}
