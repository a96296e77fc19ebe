#include "core/torch/inputs.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace vramscope {
namespace {

constexpr std::string_view kSeparator = ", ";
constexpr std::size_t kMostDimensions = 16;

constexpr std::array<std::pair<std::string_view, std::string_view>, 16> kTypes{
    {{"float", "f32"},
     {"c10::BFloat16", "bf16"},
     {"c10::Half", "f16"},
     {"long int", "i64"},
     {"bool", "bool"},
     {"double", "f64"},
     {"int", "i32"},
     {"long", "i64"},
     {"__int64", "i64"},
     {"short int", "i16"},
     {"short", "i16"},
     {"signed char", "i8"},
     {"unsigned char", "u8"},
     {"c10::complex<float>", "c64"},
     {"c10::complex<double>", "c128"},
     {"", "?"}}};

bool isWordLetter(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

Shape numbersIn(std::string_view text) {
    Shape numbers;
    for (const char* next = text.begin(); next != text.end();) {
        std::int64_t number = *next == 'T' ? 1 : 0;
        const auto [end, error] = std::from_chars(next, text.end(), number);
        if (error == std::errc() || *next == 'T' || *next == 'F') numbers.push_back(number);
        next = std::max(end, next + 1);
    }
    return numbers;
}

} // namespace

void InputsWriter::clear() {
    text_.clear();
    keptSize_ = 0;
}

void InputsWriter::separate() {
    if (!text_.empty()) text_ += kSeparator;
}

void InputsWriter::appendShape(std::span<const std::int64_t> shape) {
    constexpr std::size_t kLongestNumber = 20;
    std::array<char, kMostDimensions*(kLongestNumber + 1) + 2> letters;
    char* next = letters.data();
    *next++ = '[';
    for (const std::int64_t size : shape.first(std::min(shape.size(), kMostDimensions))) {
        if (next[-1] != '[') *next++ = ',';
        next = std::to_chars(next, next + kLongestNumber, size).ptr;
    }
    *next++ = ']';
    text_.append(letters.data(), next - letters.data());
}

[[gnu::flatten]] void InputsWriter::addTensor(std::string_view type, std::span<const std::int64_t> shape) {
    separate();
    const auto* known =
        std::find_if(kTypes.begin(), kTypes.end(), [type](const auto& each) { return each.first == type; });
    if (known != kTypes.end()) {
        text_ += known->second;
    } else {
        if (type.starts_with("c10::")) type.remove_prefix(5);
        for (const char letter : type.substr(0, 24))
            text_ += isWordLetter(letter) || letter == '?' ? letter : '_';
    }
    appendShape(shape);
    keptSize_ = text_.size();
}

void InputsWriter::addTensorList(std::span<const Shape> shapes) {
    constexpr std::size_t kMostListed = 4;
    separate();
    text_ += '(';
    for (const Shape& shape : shapes.first(std::min(shapes.size(), kMostListed))) {
        if (text_.back() != '(') text_ += ' ';
        appendShape(shape);
    }
    text_ += shapes.size() > kMostListed ? " +" + std::to_string(shapes.size() - kMostListed) + ")" : ")";
    keptSize_ = text_.size();
}

void InputsWriter::addValue(std::string_view value) {
    constexpr std::size_t kLongest = 64;
    separate();
    if (value.empty() || value.size() > kLongest || value.find('[', 1) != std::string_view::npos ||
        value.find_first_not_of("0123456789+-.,[] TrueFals") != std::string_view::npos) {
        text_ += '_';
        return;
    }
    std::remove_copy(value.begin(), value.end(), std::back_inserter(text_), ' ');
    keptSize_ = text_.size();
}

std::vector<OperatorInput> parseInputs(std::string_view text) {
    std::vector<OperatorInput> inputs;
    while (!text.empty()) {
        const std::string_view item = text.substr(0, text.find(kSeparator));
        text.remove_prefix(std::min(text.size(), item.size() + kSeparator.size()));
        const std::size_t bracket = item.find('[');
        const std::size_t typeSize =
            bracket != std::string_view::npos && !item.starts_with('(') ? bracket : 0;
        inputs.push_back({item.substr(0, typeSize),
                          item.starts_with('(') ? Shape() : numbersIn(item.substr(typeSize)), item});
    }
    return inputs;
}

std::string_view torchTypeName(std::string_view shortName) {
    const auto* known = std::find_if(kTypes.begin(), kTypes.end(),
                                     [shortName](const auto& each) { return each.second == shortName; });
    return known != kTypes.end() ? known->first : shortName;
}

} // namespace vramscope
