// For every format but .vrs. The seeds decide which reader is exercised.
#include "tests/support/exercise.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    vramscope::testing::exercise({data, size});
    return 0;
}
