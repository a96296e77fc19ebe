#include "capture/agent/python/untracked_objects.h"

#include "capture/agent/python/api.h"

namespace vramscope::agent {

UntrackedObjects::UntrackedObjects(raw::Address torchType)
    : torchType_(torchType),
      arrayType_(python::Object::imported("numpy").global("ndarray").address()),
      tupleType_(raw::symbolAt("PyTuple_Type")),
      dictType_(raw::symbolAt("PyDict_Type")),
      tupleItems_(raw::sizeOfInstances(tupleType_)) {}

// Only if its first item may lead to a tensor, since a table of strings would take longer than all the rest.
std::size_t UntrackedObjects::objectsIn(raw::Address array) const {
    using namespace python_layout;
    if (raw::read<char>(raw::read(array, kArrayType), kKindOfItems) != 'O' ||
        (raw::read<int>(array, kArrayFlags) & kArrayOwnsData) == 0)
        return 0;
    std::size_t count = 1;
    for (int axis = 0; axis < raw::read<int>(array, kArrayRank); ++axis)
        count *= raw::read<std::size_t>(raw::read(array, kArrayShape), axis * raw::kWord);
    const raw::Address first = count > 0 ? raw::read(raw::read(array, kArrayData), 0) : 0;
    return first != 0 && mayHoldTensors(first) ? count : 0;
}

// NOLINTNEXTLINE(misc-no-recursion): each level takes one of the looks.
bool UntrackedObjects::leadsOn(raw::Address object, int& looks) const {
    using namespace python_layout;
    if (object == 0 || --looks < 0) return false;
    const raw::Address type = raw::typeOf(object);
    if (type == torchType_) return true;
    if (type == arrayType_) return objectsIn(object) > 0 || leadsOn(raw::read(object, kArrayBase), looks);
    if (!raw::hasFlag(type, kIsCollected) || raw::hasFlag(type, kIsType)) return false;
    if (raw::isTracked(object)) return true;
    if (type == dictType_) {
        raw::Address key = 0;
        raw::Address value = 0;
        for (long position = 0; looks > 0 && python::nextEntry(object, position, key, value);) {
            if (leadsOn(value, looks)) return true;
        }
    } else if (raw::hasFlag(type, kIsTuple)) {
        for (std::size_t i = 0; looks > 0 && i < raw::lengthOf(object); ++i) {
            if (leadsOn(raw::read(object + i * raw::kWord, tupleItems_), looks)) return true;
        }
    }
    return false;
}

bool UntrackedObjects::offer(raw::Address object) {
    constexpr int kMostLooks = 64;
    const raw::Address type = raw::typeOf(object);
    const bool isRationed = type == tupleType_ || type == dictType_;
    if (isRationed && (missesLeft_ == 0 || ration_ < 0)) {
        ++skipped_;
        return false;
    }
    int looks = kMostLooks;
    if (!leadsOn(object, looks)) {
        skipped_ += looks <= 0 ? 1 : 0;
        missesLeft_ -= isRationed ? 1 : 0;
        ration_ -= isRationed ? (kMostLooks - looks) * kHoldersPerLook : 0;
        return false;
    }
    missesLeft_ = kMissesInARow;
    if (raw::referencesTo(object) == 1 || shared_.insert(object).second) waiting_.push_back(object);
    return true;
}

raw::Address UntrackedObjects::take() {
    const raw::Address object = waiting_.back();
    waiting_.pop_back();
    return object;
}

} // namespace vramscope::agent
