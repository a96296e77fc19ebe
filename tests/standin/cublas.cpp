// The calls of cuBLAS and cuBLASLt that PyTorch's matrix products make. They compute nothing, so what is left
// of a product is its allocations, the workspace that PyTorch takes for it among them.
// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names.
#include <cstddef>
#include <cstring>

#define SUCCEEDS(name)      \
    extern "C" int name() { \
        return 0;           \
    }

/// A handle must only differ from the others.
#define CREATES(name)                    \
    extern "C" int name(void** handle) { \
        *handle = new char;              \
        return 0;                        \
    }

#define DESTROYS(name)                  \
    extern "C" int name(char* handle) { \
        delete handle;                  \
        return 0;                       \
    }

CREATES(cublasCreate_v2)
CREATES(cublasLtMatmulDescCreate)
CREATES(cublasLtMatmulPreferenceCreate)
CREATES(cublasLtMatrixLayoutCreate)
DESTROYS(cublasDestroy_v2)
DESTROYS(cublasLtMatmulDescDestroy)
DESTROYS(cublasLtMatmulPreferenceDestroy)
DESTROYS(cublasLtMatrixLayoutDestroy)

SUCCEEDS(cublasDdot_v2)
SUCCEEDS(cublasDgemmStridedBatched)
SUCCEEDS(cublasDgemm_v2)
SUCCEEDS(cublasDgemv_v2)
SUCCEEDS(cublasDotEx)
SUCCEEDS(cublasGemmEx)
SUCCEEDS(cublasGemmStridedBatchedEx)
SUCCEEDS(cublasLtMatmul)
SUCCEEDS(cublasLtMatmulDescSetAttribute)
SUCCEEDS(cublasLtMatmulPreferenceSetAttribute)
SUCCEEDS(cublasLtMatrixLayoutSetAttribute)
SUCCEEDS(cublasSdot_v2)
SUCCEEDS(cublasSetMathMode)
SUCCEEDS(cublasSetPointerMode_v2)
SUCCEEDS(cublasSetSmCountTarget)
SUCCEEDS(cublasSetStream_v2)
SUCCEEDS(cublasSetWorkspace_v2)
SUCCEEDS(cublasSgemmEx)
SUCCEEDS(cublasSgemmStridedBatched)
SUCCEEDS(cublasSgemm_v2)
SUCCEEDS(cublasSgemv_v2)

// 0 is the default of both modes.
extern "C" int cublasGetMathMode(void*, int* mode) {
    return *mode = 0;
}

extern "C" int cublasGetPointerMode_v2(void*, int* mode) {
    return *mode = 0;
}

/// Offers one algorithm, which needs no workspace.
extern "C" int cublasLtMatmulAlgoGetHeuristic(void*, void*, void*, void*, void*, void*, void*, int,
                                              void* results, int* count) {
    constexpr std::size_t kSizeOfResult = 96;
    std::memset(results, 0, kSizeOfResult);
    *count = 1;
    return 0;
}
// NOLINTEND(readability-identifier-naming)
