// The "Input Dims", "Input type" and "Concrete Inputs" of an operator's event.
#pragma once

#include <deque>

#include "core/base/hash_map.h"
#include "core/formats/json/scanner.h"
#include "core/torch/inputs.h"

namespace vramscope::trace {

struct InputArguments {
    const json::Token *shapes = nullptr, *types = nullptr, *values = nullptr;

    /// Points to the value if the key is one of ours.
    void offer(std::string_view key, const json::Token& value) {
        if (value.kind != json::Token::Kind::Array) return;
        if (key == "Input Dims" || key == "Input dims") shapes = &value;
        if (key == "Input type") types = &value;
        if (key == "Concrete Inputs") values = &value;
    }
};

/// For the tokens of one scanner.
class InputsReader {
public:
    /// Valid until trim().
    std::string_view read(std::string_view op, InputArguments arguments);
    /// Forgets the inputs that it knows, if they have become many.
    void trim();

private:
    std::string_view write(const InputArguments& arguments);
    void add(simdjson::dom::array sizes, std::string_view type, std::string_view value);

    /// By the numbers of the shapes, the types and the values. Most calls repeat an earlier one's.
    HashMap<std::pair<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t>, std::string_view> known_;
    std::deque<std::string> texts_; // That those point into.
    simdjson::dom::parser shapesParser_, typesParser_, valuesParser_;
    InputsWriter writer_;
    Shape shape_;
};

/// The three keys again, each after a comma. Empty for no inputs.
std::string inputArgumentsJson(std::string_view inputs);

} // namespace vramscope::trace
