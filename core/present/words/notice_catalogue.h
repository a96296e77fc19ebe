// What the files with the notices' words share. There is one for each list in core/base/notice_codes.h.
#pragma once

#include <span>

#include "core/base/notice_codes.h"
#include "core/base/text.h"
#include "core/store/notice.h"

namespace vramscope {

/// A notice's arguments. They may come from a file, so one that is missing or of another type reads as 0 or
/// as empty.
class NoticeArguments {
public:
    explicit NoticeArguments(const Notice& notice) : values_(notice.arguments) {}

    std::size_t size() const { return values_.size(); }
    std::int64_t number(std::size_t place) const { return at<std::int64_t>(place); }
    std::string text(std::size_t place) const { return at<std::string>(place); }
    std::string count(std::size_t place, std::string_view noun) const {
        return formatCount(number(place), noun);
    }

private:
    template <class T>
    T at(std::size_t place) const {
        const T* value = place < values_.size() ? std::get_if<T>(&values_[place]) : nullptr;
        return value != nullptr ? *value : T();
    }

    const std::vector<Notice::Argument>& values_;
};

/// The words for one code: fixed ones, or a function that makes them from the arguments.
class NoticeWording {
public:
    using Function = std::string (*)(NoticeArguments);

    constexpr NoticeWording(NoticeCode code, const char* words) : code_(code), words_(words) {}
    constexpr NoticeWording(NoticeCode code, Function function) : code_(code), function_(function) {}

    constexpr std::string_view code() const { return code_.name(); }
    std::string of(const Notice& notice) const {
        return function_ != nullptr ? function_(NoticeArguments(notice)) : words_;
    }

private:
    NoticeCode code_;
    const char* words_ = "";
    Function function_ = nullptr;
};

/// Whether each of `codes` has exactly one wording, and there are no others.
constexpr bool wordsEachOnce(std::span<const NoticeWording> wordings,
                             std::span<const std::string_view> codes) {
    return wordings.size() == codes.size() && std::ranges::all_of(codes, [wordings](std::string_view code) {
               return std::ranges::count(wordings, code, &NoticeWording::code) == 1;
           });
}

std::span<const NoticeWording> fileNoticeWordings();
std::span<const NoticeWording> hostNoticeWordings();
std::span<const NoticeWording> agentNoticeWordings();

} // namespace vramscope
