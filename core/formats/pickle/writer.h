#pragma once

#include <vector>

#include "core/base/hash_map.h"
#include "core/formats/io/output.h"
#include "core/formats/pickle/opcodes.h"

namespace vramscope::pickle {

/// Writes plain data in protocol 2. A dict takes its keys and values in turn.
class Writer {
public:
    explicit Writer(Output& output);

    void beginDict() { begin(Opcode::EmptyDict, Opcode::SetItems); }
    void endDict() { end(); }
    void beginList() { begin(Opcode::EmptyList, Opcode::Appends); }
    void endList() { end(); }
    /// Each distinct text is written once, and so must outlive the writer.
    void write(std::string_view text);
    void write(std::int64_t number);
    void writeUnsigned(std::uint64_t number);
    void writeBool(bool value);
    void writeFloat(double number);
    void writePair(std::int64_t first, std::int64_t second);
    template <class T>
    void item(std::string_view key, const T& value) {
        write(key);
        write(value);
    }

    /// Names the value just completed, so that repeat() can write it again in a few bytes.
    std::uint32_t remember();
    void repeat(std::uint32_t name);
    void finish() { put(Opcode::Stop); }

private:
    /// The values that an open list or dict has not yet been given.
    struct Batch {
        Opcode ending;
        std::size_t values = 0;
    };

    void begin(Opcode container, Opcode ending);
    void end();
    void beginValue();
    void putInteger(std::int64_t number);
    void put(Opcode opcode);
    template <class T>
    void put(Opcode opcode, T argument);

    Output& output_;
    std::vector<Batch> batches_;
    HashMap<std::string_view, std::uint32_t> strings_;
    std::uint32_t remembered_ = 0;
};

} // namespace vramscope::pickle
