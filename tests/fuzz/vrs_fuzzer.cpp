// For .vrs files. Most changes are made inside a chunk, since a bad checksum stops the reader at once.
#include <random>

#include "core/base/error.h"
#include "tests/support/exercise.h"
#include "tests/support/vrs_chunks.h"

using namespace vramscope;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t maxSize);

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    testing::exercise({data, size});
    return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t maxSize,
                                               unsigned seed) {
    std::minstd_rand random(seed);
    const auto change = [&random](vrs::ChunkHeader& header, std::string& plain) {
        if (random() % 100 == 0) header.rows = random() % (header.rows + 2);
        if (random() % 8 != 0) return;
        const std::size_t used = plain.size();
        plain.resize(used + 16);
        plain.resize(LLVMFuzzerMutate(plain.data(), used, plain.size()));
    };
    try {
        const std::string file = random() % 10 != 0 ? testing::rewritten({data, size}, change) : "";
        if (!file.empty()) return file.copy(data, maxSize);
    } catch (const Error&) { // An earlier change of the raw bytes has broken a chunk.
    }
    return LLVMFuzzerMutate(data, size, maxSize);
}
// NOLINTEND(readability-identifier-naming)
