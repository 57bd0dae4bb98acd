// Launches the kernel of each of the program's BUNDLES, of which there are at most three.
// With ONLY_FIRST set it launches just one, which shows that the files do not decide the outcome.
#include <stdlib.h>

#include "probe.h"

int launch_0(char *memory), launch_1(char *memory), launch_2(char *memory);

void work(char *memory) {
    MUST(launch_0(memory));
    if (getenv("ONLY_FIRST"))
        return;
#if BUNDLES > 1
    MUST(launch_1(memory));
#endif
#if BUNDLES > 2
    MUST(launch_2(memory));
#endif
}
