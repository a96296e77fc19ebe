// A notice's code and arguments, as the text of a Notice record.
//
// The text is a list of fields that each end in a NUL. The first is the code. Each of the others starts with
// a letter for its type, which is followed by a number's digits or by a string.
#pragma once

#include <charconv>
#include <concepts>
#include <string>

#include "capture/protocol/records.h"
#include "core/base/notice_codes.h"

namespace vramscope::protocol {

/// Neither allocates nor throws, so a hook may make one on the job's thread. It has no destructor to run, so
/// a static one stays usable while the job exits. Arguments that do not fit are cut short.
class PackedNotice {
public:
    /// No notice, which a function returns when nothing is wrong.
    PackedNotice() = default;
    /// Each argument is an integer or a string.
    template <class... Arguments>
    PackedNotice(NoticeCode code, const Arguments&... arguments) noexcept {
        addField({}, code.name());
        (add(arguments), ...);
    }

    explicit operator bool() const { return size_ > 0; }
    std::string_view text() const { return {bytes_.data(), size_}; }

    /// Returns the code in `text`, and calls `take` with each argument as an int64_t or a string. The
    /// text comes from the job's memory, so it may be anything.
    template <class Take>
    static std::string_view unpack(std::string_view text, const Take& take) {
        const auto nextField = [&text] {
            const std::string_view field = text.substr(0, text.find('\0'));
            text.remove_prefix(std::min(field.size() + 1, text.size()));
            return field;
        };
        const std::string_view code = nextField();
        while (!text.empty()) {
            const std::string_view field = nextField();
            if (field.starts_with(kNumber)) {
                std::int64_t number = 0;
                std::from_chars(field.data() + kNumber.size(), field.data() + field.size(), number);
                take(number);
            } else {
                take(std::string(field.substr(std::min(kString.size(), field.size()))));
            }
        }
        return code;
    }

private:
    static constexpr std::string_view kNumber = "n", kString = "s";
    /// The longest arguments are versions and the names of CUPTI's errors, of some 60 letters.
    static constexpr std::size_t kRoom = 248;

    void add(std::string_view string) { addField(kString, string.substr(0, string.find('\0'))); }
    void add(std::integral auto number) {
        std::array<char, 20> digits{};
        const char* end =
            std::to_chars(digits.data(), digits.data() + digits.size(), static_cast<std::int64_t>(number))
                .ptr;
        addField(kNumber, {digits.data(), static_cast<std::size_t>(end - digits.data())});
    }
    void addField(std::string_view type, std::string_view value) {
        for (const std::string_view part : {type, value, std::string_view("\0", 1)})
            size_ += part.copy(bytes_.data() + size_, kRoom - size_);
    }

    std::array<char, kRoom> bytes_{};
    std::size_t size_ = 0;
};

/// The body of a Notice record, for those that the host puts among the agent's.
inline std::string noticeBody(Notice::Topic topic, const PackedNotice& notice) {
    return std::string(bytesOf(Notice{topic})).append(notice.text());
}

} // namespace vramscope::protocol
