// The "Input Dims", "Input type" and "Concrete Inputs" of an operator's event.
#pragma once

#include "core/formats/json/values.h"
#include "core/torch/inputs.h"

namespace vramscope::trace {

struct InputArguments {
    std::optional<json::Element> shapes, types, values;

    /// Keeps the value if the key is one of ours.
    void offer(std::string_view key, json::Element value) {
        if (key == "Input Dims" || key == "Input dims") shapes = value;
        if (key == "Input type") types = value;
        if (key == "Concrete Inputs") values = value;
    }
};

class InputsReader {
public:
    /// Valid until the next call.
    std::string_view read(std::string_view op, const InputArguments& arguments);

private:
    void add(simdjson::dom::array sizes, std::string_view type, std::string_view value);

    InputsWriter writer_;
    Shape shape_;
};

/// The three keys again, each after a comma. Empty for no inputs.
std::string inputArgumentsJson(std::string_view inputs);

} // namespace vramscope::trace
