#include "core/analysis/flops/traffic.h"

#include <algorithm>
#include <map>
#include <sstream>

#include "core/analysis/flops/formulas.h"
#include "core/torch/element_types.h"
#include "core/torch/inputs.h"

namespace vramscope {
namespace {

/// What an operator writes, beside reading all its tensors. Those that read only a part, as indexing does,
/// have no rule.
enum class Output { LikeLargest, Nothing, Overwrites, Product, Convolution, LikeFirst, AllInputs };

const std::map<std::string, Output, std::less<>>& outputRules() {
    static const auto rules = [] {
        std::map<std::string, Output, std::less<>> all;
        const auto add = [&all](Output output, const char* names) {
            std::istringstream words(names);
            for (std::string name; words >> name;) all["aten::" + name] = output;
        };
        add(Output::LikeLargest,
            "add sub mul div pow neg abs exp log sqrt rsqrt reciprocal sin cos tanh sigmoid relu gelu silu "
            "clamp "
            "clamp_min clamp_max hardtanh hardswish leaky_relu elu softplus lerp addcmul addcdiv masked_fill "
            "where "
            "threshold_backward gelu_backward silu_backward tanh_backward sigmoid_backward hardtanh_backward "
            "native_dropout native_dropout_backward _softmax _log_softmax _softmax_backward_data "
            "_log_softmax_backward_data native_layer_norm native_layer_norm_backward native_group_norm "
            "native_group_norm_backward native_batch_norm native_batch_norm_backward cudnn_batch_norm "
            "cudnn_batch_norm_backward miopen_batch_norm miopen_batch_norm_backward _fused_rms_norm "
            "_fused_rms_norm_backward");
        add(Output::Nothing, "sum mean amax amin var std linalg_vector_norm argmax");
        add(Output::Overwrites, "copy fill zero");
        add(Output::Product, "mm addmm bmm baddbmm _scaled_mm _int_mm");
        add(Output::Convolution, "convolution _convolution");
        add(Output::AllInputs, "convolution_backward");
        return all;
    }();
    return rules;
}

std::optional<Output> outputOf(std::string_view op) {
    const auto rule = outputRules().find(op.substr(0, op.size() - (op.ends_with('_') ? 1 : 0)));
    if (rule != outputRules().end()) return rule->second;
    if (op.find("attention") == std::string_view::npos || !hasFlopFormula(op)) return std::nullopt;
    return Output::LikeFirst;
}

double elementsOf(const OperatorInput& tensor) {
    double count = 1;
    for (const std::int64_t size : tensor.numbers)
        count *= static_cast<double>(std::max<std::int64_t>(0, size));
    return count;
}

double elementBytesOf(const OperatorInput& tensor) {
    const auto* type = std::ranges::find(kElementTypes, tensor.type, &ElementType::name);
    return type != kElementTypes.end()                            ? static_cast<double>(type->bytes)
           : tensor.type.find("Float8") != std::string_view::npos ? 1
                                                                  : 0;
}

double bytesIn(const OperatorInput& tensor) {
    return elementsOf(tensor) * elementBytesOf(tensor);
}

/// Each element of the result takes a multiply-add for each of the weight's that lead to it.
std::optional<double> resultOf(std::string_view op, std::string_view inputs, const OperatorInput& first,
                               double depth) {
    const auto flops = flopsOf(op, inputs);
    return flops && depth > 0 ? std::optional(flops->count / 2 / depth * elementBytesOf(first))
                              : std::nullopt;
}

} // namespace

bool hasTrafficFormula(std::string_view op) {
    return outputOf(op).has_value();
}

std::optional<double> trafficOf(std::string_view op, std::string_view inputs) {
    const std::optional<Output> output = outputOf(op);
    std::vector<OperatorInput> tensors = parseInputs(inputs);
    std::erase_if(tensors, [](const OperatorInput& input) { return input.type.empty(); });
    if (!output || tensors.empty()) return std::nullopt;
    double read = 0, largest = 0;
    for (const OperatorInput& tensor : tensors) {
        if (elementBytesOf(tensor) == 0 && elementsOf(tensor) > 1) return std::nullopt;
        read += bytesIn(tensor);
        largest = std::max(largest, bytesIn(tensor));
    }
    std::optional<double> written = 0;
    if (output == Output::LikeLargest) written = largest;
    if (output == Output::LikeFirst) written = bytesIn(tensors[0]) * (op.ends_with("backward") ? 3 : 1);
    if (output == Output::AllInputs) written = read - bytesIn(tensors[0]);
    if (output == Output::Product || output == Output::Convolution) {
        const std::size_t left = op.find("add") != std::string_view::npos ? 1 : 0;
        if (tensors.size() < left + 2 || tensors[left].numbers.empty() || tensors[left + 1].numbers.empty())
            return std::nullopt;
        const double depth = output == Output::Product
                                 ? static_cast<double>(tensors[left].numbers.back())
                                 : elementsOf(tensors[1]) /
                                       static_cast<double>(std::max<std::int64_t>(1, tensors[1].numbers[0]));
        written = resultOf(op, inputs, tensors[left], depth);
    }
    return written ? std::optional(read + *written) : std::nullopt;
}

} // namespace vramscope
