// Multiplies two matrices of half precision with hipBLASLt, which has Tensile files of its own.
#include <stdint.h>

#include "probe.h"

enum { FLOAT = 0, HALF = 2, COMPUTE_IN_FLOAT = 2, SIZE = 128 };

int hipblasLtCreate(void **handle);
int hipblasLtMatrixLayoutCreate(void **layout, int type, uint64_t rows, uint64_t columns, int64_t stride);
int hipblasLtMatmulDescCreate(void **product, int compute_type, int scale_type);
int hipblasLtMatmulPreferenceCreate(void **preference);
int hipblasLtMatmulAlgoGetHeuristic(void *handle, void *product, void *a, void *b, void *c, void *d,
                                    void *preference, int wanted, void *choices, int *found);
int hipblasLtMatmul(void *handle, void *product, const void *alpha, const void *a, void *a_layout,
                    const void *b, void *b_layout, const void *beta, const void *c, void *c_layout, void *d,
                    void *d_layout, const void *algorithm, void *workspace, size_t workspace_size,
                    void *stream);

void work(char *memory) {
    void *handle, *layout, *product, *preference;
    MUST(hipblasLtCreate(&handle));
    MUST(hipblasLtMatrixLayoutCreate(&layout, HALF, SIZE, SIZE, SIZE));
    MUST(hipblasLtMatmulDescCreate(&product, COMPUTE_IN_FLOAT, FLOAT));
    MUST(hipblasLtMatmulPreferenceCreate(&preference));

    // This has room for one choice, which starts with its algorithm.
    uint64_t choice[32] = {0};
    int found = 0;
    MUST(hipblasLtMatmulAlgoGetHeuristic(handle, product, layout, layout, layout, layout, preference, 1, choice,
                                         &found));
    MUST(found != 1);

    const float alpha = 2, beta = 0;
    char *result = memory + (1 << 20);
    MUST(hipblasLtMatmul(handle, product, &alpha, memory, layout, memory, layout, &beta, result, layout, result,
                         layout, choice, NULL, 0, NULL));
}
