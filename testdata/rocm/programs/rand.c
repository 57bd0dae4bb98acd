// Draws random numbers with rocRAND, whose kernels are all in the library.
#include "probe.h"

enum { PHILOX = 404 };

int rocrand_create_generator(void **generator, int kind);
int rocrand_generate(void *generator, unsigned *numbers, size_t count);

void work(char *memory) {
    void *generator;
    MUST(rocrand_create_generator(&generator, PHILOX));
    MUST(rocrand_generate(generator, (unsigned *)memory, 64));
}
