#include "core/torch/autocast.h"

#include <string>

#include "core/base/text.h"

namespace vramscope {
namespace {

// Each name has a space on both sides.
constexpr std::string_view kLowerEverywhere =
    " _convolution conv1d conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d conv_transpose3d prelu "
    "addmm "
    "matmul mm linalg_vecdot linear addbmm baddbmm bmm scaled_dot_product_attention ";
constexpr std::string_view kLowerOnCpu = " _addmm_activation _native_multi_head_attention mkldnn_rnn_layer ";
constexpr std::string_view kLowerOnGpu =
    " convolution addmv addr einsum mv chain_matmul linalg_multi_dot _thnn_fused_lstm_cell "
    "_thnn_fused_gru_cell "
    "lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell _scaled_dot_product_flash_attention ";
constexpr std::string_view kFullEverywhere =
    " poisson_nll_loss cosine_embedding_loss nll_loss nll_loss2d hinge_embedding_loss kl_div l1_loss "
    "smooth_l1_loss huber_loss mse_loss margin_ranking_loss multilabel_margin_loss soft_margin_loss "
    "triplet_margin_loss multi_margin_loss binary_cross_entropy_with_logits cdist prod ";
constexpr std::string_view kFullOnCpu =
    " cross_entropy_loss binary_cross_entropy ctc_loss avg_pool3d max_pool3d adaptive_avg_pool3d "
    "adaptive_max_pool3d max_unpool2d max_unpool3d grid_sampler reflection_pad1d reflection_pad2d "
    "replication_pad1d replication_pad2d replication_pad3d ";
constexpr std::string_view kFullOnGpu =
    " acos asin cosh erfinv exp expm1 log log10 log2 log1p reciprocal rsqrt sinh tan pow softplus layer_norm "
    "native_layer_norm rms_norm group_norm frobenius_norm nuclear_norm cosine_similarity dist pdist renorm "
    "logsumexp upsample_nearest1d _upsample_nearest_exact1d upsample_nearest2d _upsample_nearest_exact2d "
    "upsample_nearest3d _upsample_nearest_exact3d upsample_linear1d upsample_bilinear2d "
    "_upsample_bilinear2d_aa "
    "upsample_trilinear3d upsample_bicubic2d _upsample_bicubic2d_aa softmax log_softmax cumprod cumsum "
    "linalg_vector_norm linalg_matrix_norm sum norm ";

} // namespace

AutocastPolicy autocastPolicyOf(std::string_view op, bool isOnCpu) {
    const std::string word = " " + std::string(op) + " ";
    if (contains(kLowerEverywhere, word) || contains(isOnCpu ? kLowerOnCpu : kLowerOnGpu, word))
        return AutocastPolicy::Lower;
    return contains(kFullEverywhere, word) || contains(isOnCpu ? kFullOnCpu : kFullOnGpu, word)
               ? AutocastPolicy::Full
               : AutocastPolicy::Follows;
}

} // namespace vramscope
