// Scales a vector with rocBLAS. That kernel is in the library, and not in Tensile's files.
#include "probe.h"

int hipGetLastError(void);
int rocblas_create_handle(void **handle);
int rocblas_sscal(void *handle, int count, const float *factor, float *vector, int stride);

void work(char *memory) {
    void *handle;
    const float factor = 2;
    MUST(rocblas_create_handle(&handle));
    MUST(rocblas_sscal(handle, 16, &factor, (float *)memory, 1));
    // Old releases of rocBLAS do not look whether their launch succeeded.
    MUST(hipGetLastError());
}
