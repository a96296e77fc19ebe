// Compiles only if the agent's offsets are those of the PyTorch whose headers it is given.
#include <ATen/core/ivalue.h>
#include <ATen/record_function.h>
#include <torch/csrc/api/include/torch/version.h>
#if HAS_CUDA
#include <c10/cuda/CUDACachingAllocator.h>
#endif

#include <cstddef>

#include "capture/agent/torch/tensor_layout.h"
#include "capture/protocol/support.h"

using namespace vramscope::agent::torch_layout;

#define SAME(Ours, ours, Theirs, theirs)                              \
    static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && \
                  sizeof(Ours::ours) == sizeof(Theirs::theirs))

static_assert(TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR <= vramscope::support::kNewestTorch);

static_assert(sizeof(Callback) == sizeof(at::RecordFunctionCallback));
SAME(Callback, start, at::RecordFunctionCallback, start_);
SAME(Callback, end, at::RecordFunctionCallback, end_);
SAME(Callback, samplingProbability, at::RecordFunctionCallback, sampling_prob_);
SAME(Callback, scopes, at::RecordFunctionCallback, scopes_);
SAME(Callback, needsInputs, at::RecordFunctionCallback, needs_inputs_);
SAME(Callback, needsOutputs, at::RecordFunctionCallback, needs_outputs_);
static_assert(kFunction == int(at::RecordScope::FUNCTION) &&
              kBackward == int(at::RecordScope::BACKWARD_FUNCTION) &&
              kScript == int(at::RecordScope::TORCHSCRIPT_FUNCTION) &&
              kUser == int(at::RecordScope::USER_SCOPE));

constexpr std::size_t kSequence = offsetof(at::RecordFunction, sequence_nr_);
static_assert(kSequence + kToInputs == offsetof(at::RecordFunction, inputs_));
static_assert(kSequence + kToOutputs == offsetof(at::RecordFunction, outputs_));
static_assert(kSequence + kToForwardThread == offsetof(at::RecordFunction, fwd_thread_id_));
static_assert(kSequence + kToAsyncFlag == offsetof(at::RecordFunction, is_async_));
static_assert(sizeof(at::RecordFunction) <= 4096);
constexpr std::size_t kCallbacks = offsetof(at::RecordFunction, step_callbacks_);
static_assert(kCallsThread == kCallbacks + offsetof(at::StepCallbacks, thread_id_) &&
              kCallsScope == kCallbacks + offsetof(at::StepCallbacks, scope_));
using NameOfCall = decltype(at::RecordFunction::fn_);
static_assert(std::is_same_v<NameOfCall, std::variant<std::string, at::RecordFunction::schema_ref_t>> &&
              sizeof(NameOfCall) == sizeof(std::string) + kFromNameKind &&
              offsetof(at::RecordFunction, fn_) + sizeof(NameOfCall) == kSequence);

static_assert(sizeof(Value) == sizeof(c10::IValue) && kTensorTag == int(c10::IValue::Tag::Tensor));
SAME(Value, tensorImpl, c10::IValue, payload);
SAME(Value, tag, c10::IValue, tag);
static_assert(sizeof(Values) == sizeof(c10::ArrayRef<const c10::IValue>));
SAME(ListHead, items, c10::detail::ListImpl, list);

static_assert(sizeof(TorchDevice) == sizeof(c10::Device));
SAME(TorchDevice, index, c10::Device, index_);

SAME(TensorHead, storage, c10::TensorImpl, storage_);
SAME(TensorHead, autograd, c10::TensorImpl, autograd_meta_);
static_assert(sizeof(TensorHead) == offsetof(c10::TensorImpl, pyobj_slot_));
constexpr std::size_t kShape = offsetof(c10::TensorImpl, sizes_and_strides_);
static_assert(kShape == sizeof(TensorHead) + 8 || kShape == sizeof(TensorHead) + 16);
static_assert(kShape + offsetof(TensorShape, elements) == offsetof(c10::TensorImpl, numel_) &&
              kShape + offsetof(TensorShape, type) == offsetof(c10::TensorImpl, data_type_));
static_assert(offsetof(StorageHead, data) == offsetof(c10::StorageImpl, data_ptr_) &&
              offsetof(StorageHead, device) == offsetof(StorageHead, data) + offsetof(c10::DataPtr, device_));
SAME(StorageHead, bytes, c10::StorageImpl, size_bytes_);

#if HAS_CUDA
using Entry = c10::cuda::CUDACachingAllocator::TraceEntry;
SAME(TraceEntry, action, Entry, action_);
SAME(TraceEntry, device, Entry, device_);
SAME(TraceEntry, address, Entry, addr_);
SAME(TraceEntry, stream, Entry, stream_);
SAME(TraceEntry, size, Entry, size_);
static_assert(TraceEntry::Alloc == int(Entry::ALLOC) &&
              TraceEntry::FreeRequested == int(Entry::FREE_REQUESTED) &&
              TraceEntry::FreeCompleted == int(Entry::FREE_COMPLETED) &&
              TraceEntry::SegmentAlloc == int(Entry::SEGMENT_ALLOC) &&
              TraceEntry::SegmentFree == int(Entry::SEGMENT_FREE) &&
              TraceEntry::SegmentMap == int(Entry::SEGMENT_MAP) &&
              TraceEntry::SegmentUnmap == int(Entry::SEGMENT_UNMAP) &&
              TraceEntry::Snapshot == int(Entry::SNAPSHOT) && TraceEntry::OutOfMemory == int(Entry::OOM));

template <class T>
constexpr bool hasPoolInPlaceOrNone() {
    if constexpr (requires { &T::mempool_; }) return offsetof(T, mempool_) == offsetof(TraceEntry, pool);
    return true;
}
static_assert(hasPoolInPlaceOrNone<Entry>());
#endif
