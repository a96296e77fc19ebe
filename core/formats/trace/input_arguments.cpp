#include "core/formats/trace/input_arguments.h"

#include "core/base/json.h"

namespace vramscope::trace {
namespace {

using simdjson::dom::array;

std::optional<array> arrayOf(const json::Token* token, simdjson::dom::parser& parser) {
    if (token == nullptr) return std::nullopt;
    return parser.parse(token->text.data(), token->text.size(), false).get_array().value();
}

/// Gives the strings of an array in turn, and then empty ones.
class Texts {
public:
    explicit Texts(std::optional<array> items) {
        if (!items) return;
        next_ = items->begin();
        left_ = items->size();
    }

    std::string_view take() {
        if (left_ == 0) return {};
        --left_;
        return json::textOf(*next_++);
    }

private:
    array::iterator next_;
    std::size_t left_ = 0;
};

void readShape(json::Element value, Shape& shape) {
    if (const auto size = json::integerOf(value)) shape.push_back(*size);
}

} // namespace

void InputsReader::add(array sizes, std::string_view type, std::string_view value) {
    if (sizes.begin() != sizes.end() && (*sizes.begin()).is_array()) {
        std::vector<Shape> shapes;
        for (const json::Element item : sizes) {
            shapes.emplace_back();
            if (array inner; item.get(inner) == simdjson::SUCCESS) {
                for (const json::Element size : inner) readShape(size, shapes.back());
            }
        }
        return writer_.addTensorList(shapes);
    }
    shape_.clear();
    for (const json::Element size : sizes) readShape(size, shape_);
    // "Scalar", "ScalarList" and "TensorList" start with a capital, as no tensor's type does.
    if (shape_.empty() && (type.empty() || (type[0] >= 'A' && type[0] <= 'Z')))
        return writer_.addValue(value);
    writer_.addTensor(type, shape_);
}

[[gnu::noinline]] std::string_view InputsReader::read(std::string_view op, InputArguments arguments) {
    if (arguments.shapes == nullptr) return {};
    if (!keepsValues(op)) arguments.values = nullptr;
    const auto numberOf = [](const json::Token* token) -> std::uint64_t {
        return token != nullptr ? token->integer : 0;
    };
    const auto [entry, isNew] = known_.try_emplace(
        {{numberOf(arguments.shapes), numberOf(arguments.types)}, numberOf(arguments.values)});
    if (isNew) entry.value() = texts_.emplace_back(write(arguments));
    return entry->second;
}

void InputsReader::trim() {
    constexpr std::size_t kMostKnown = 8192;
    if (known_.size() <= kMostKnown) return;
    known_.clear();
    texts_.clear();
}

std::string_view InputsReader::write(const InputArguments& arguments) {
    constexpr int kMostInputs = 32;
    writer_.clear();
    const array shapes = arrayOf(arguments.shapes, shapesParser_).value();
    Texts types(arrayOf(arguments.types, typesParser_));
    Texts values(arrayOf(arguments.values, valuesParser_));
    int count = 0;
    for (const json::Element item : shapes) {
        array sizes;
        if (item.get(sizes) != simdjson::SUCCESS || ++count > kMostInputs) break;
        add(sizes, types.take(), values.take());
    }
    return writer_.text();
}

std::string inputArgumentsJson(std::string_view inputs) {
    if (inputs.empty()) return {};
    Json json;
    for (const OperatorInput& input : parseInputs(inputs)) {
        const bool isTensor = !input.type.empty();
        const bool isValue = !isTensor && input.text != "_" && !input.text.starts_with('(');
        json["Input Dims"].push_back(isTensor ? input.numbers : Shape());
        json["Input type"].push_back(isTensor                      ? torchTypeName(input.type)
                                     : input.text.starts_with('(') ? "TensorList"
                                     : !isValue                    ? ""
                                     : input.text.starts_with('[') ? "ScalarList"
                                                                   : "Scalar");
        json["Concrete Inputs"].push_back(isValue ? input.text : "");
    }
    const std::string text = dumpJson(json);
    return "," + text.substr(1, text.size() - 2);
}

} // namespace vramscope::trace
