#include "core/formats/json/repair.h"

#include <utility>

#include "core/formats/io/limits.h"
#include "core/formats/json/scalars.h"
#include "core/formats/json/scanning.h"
#include "core/formats/json/value_end.h"

namespace vramscope::json {
namespace {

/// Each function that reads leaves `at_` at the end of the text if that comes too soon, and returns false.
class Repairer {
public:
    explicit Repairer(std::string_view text) : text_(text) { json_.reserve(text.size() + 128); }

    Repaired elements(char opener, bool isLast) {
        json_ = "[";
        closers_ = "]";
        resumesAtObjects_ = opener == '{';
        for (bool needsComma = false;;) {
            const int commas = takeCommas();
            if (isAtEnd()) {
                if (commas > (needsComma ? 1 : 0)) repairs_.add(Repair::Comma);
                if (isLast || commas > 0 || !needsComma) keep();
                break;
            }
            if (closesElements(opener)) {
                expectCommas(commas, 0);
                return close(']');
            }
            if (!std::exchange(isUnwinding_, false)) expectCommas(commas, needsComma ? 1 : 0);
            keep();
            needsComma = text_[at_] == opener;
            if (needsComma && json_.size() > 1) json_ += ',';
            if (!(needsComma ? value() : skipStrayText(opener))) break;
        }
        return finish(']');
    }

    Repaired members() {
        json_ = "{";
        closers_ = "}";
        for (bool isFirst = true;; isFirst = false) {
            keep();
            const int commas = takeCommas();
            if (isAtEnd()) return finish('}');
            expectCommas(commas, isFirst || text_[at_] == '}' ? 0 : 1);
            if (text_[at_] == '}' && !hasAt(text_, skipSpaces(text_, at_ + 1), ',')) return close('}');
            if (!member()) return finish('}');
        }
    }

private:
    bool isAtEnd() const { return at_ >= text_.size(); }
    Context context() const { return {text_, closers_}; }

    /// Marks all that has been written so far as whole, so that it stays if the text ends too soon.
    void keep() {
        keptJson_ = json_.size();
        result_.used = std::min(at_, text_.size());
        result_.repairs = repairs_;
    }

    Repaired finish(char closer) {
        json_.resize(std::max<std::size_t>(1, keptJson_));
        result_.json = std::move(json_ += closer);
        return std::move(result_);
    }

    Repaired close(char closer) {
        ++at_;
        keep();
        result_.isClosed = true;
        return finish(closer);
    }

    int takeCommas() {
        int commas = 0;
        for (; hasAt(text_, at_ = skipSpaces(text_, at_), ','); ++at_) ++commas;
        return commas;
    }

    void expectCommas(int found, int wanted) {
        if (found != wanted) repairs_.add(Repair::Comma);
    }

    /// A bracket that more elements follow is one too many.
    bool closesElements(char opener) const {
        if (text_[at_] != ']') return false;
        std::size_t next = skipSpaces(text_, at_ + 1);
        if (hasAt(text_, next, ',')) next = skipSpaces(text_, next + 1);
        return !hasAt(text_, next, opener);
    }

    /// Skips up to the next element, or to a closing bracket at the start of a line.
    bool skipStrayText(char opener) {
        const std::size_t start = at_;
        for (bool startsLine = false; ++at_ < text_.size();) {
            const char letter = text_[at_];
            if (letter == ']' && startsLine) break;
            if (letter == opener && (opener != '{' || hasAt(text_, skipSpaces(text_, at_ + 1), '"'))) break;
            startsLine = letter == '\n' || (startsLine && isSpace(letter));
        }
        const bool isBracket =
            text_.substr(start, at_ - start).find_first_not_of("]}, \t\r\n") == std::string_view::npos;
        repairs_.add(isBracket ? Repair::Bracket : Repair::StrayText);
        return !isAtEnd();
    }

    bool value() {
        switch (text_[at_]) {
        case '{':
            return container('}');
        case '[':
            return container(']');
        case '"':
            return string();
        default:
            return bareValue();
        }
    }

    bool container(char closer) {
        json_ += text_[at_++];
        closers_ += closer;
        limits::checkNesting(closers_.size());
        for (bool isFirst = true; !isUnwinding_; isFirst = false) {
            const std::size_t itemEnd = at_;
            const int commas = takeCommas();
            if (isAtEnd()) return false;
            if (text_[at_] == closer) {
                expectCommas(commas, 0);
                ++at_;
                break;
            }
            if (closer == ']' && commas > 0 && startsShortKey(text_, at_) && contains(closers_, "}")) {
                repairs_.add(Repair::Bracket);
                at_ = itemEnd;
                break;
            }
            if (endsWithoutBracket(closer)) {
                repairs_.add(Repair::Bracket);
                break;
            }
            expectCommas(commas, isFirst ? 0 : 1);
            if (closer == ']' && !isFirst) json_ += ',';
            if (!(closer == ']' ? value() : member())) return false;
        }
        closers_.pop_back();
        json_ += closer;
        return true;
    }

    /// Where a key should be, an object is the next element, so the one before has lost its end.
    bool endsWithoutBracket(char closer) {
        if (closer == '}' && text_[at_] == '{') return isUnwinding_ = resumesAtObjects_;
        return (text_[at_] == '}' || text_[at_] == ']') && closers_[closers_.size() - 2] == text_[at_];
    }

    bool member() {
        if (contains("]}{[", text_.substr(at_, 1))) return skipKeyless();
        if (json_.back() != '{') json_ += ',';
        if (!key()) return false;
        json_ += ':';
        const bool hasColon = hasAt(text_, at_ = skipSpaces(text_, at_), ':');
        if (hasColon) at_ = skipSpaces(text_, at_ + 1);
        if (isAtEnd()) return false;
        if (text_[at_] == ',' || text_[at_] == '}' || startsNextKey()) {
            repairs_.add(Repair::MissingValue);
            json_ += "null";
            return true;
        }
        if (!hasColon) repairs_.add(Repair::Comma);
        return value();
    }

    /// Whether a quoted word and a colon stand where a value should. In `"a": "b": c"` they could be one
    /// string, so a new line must say otherwise.
    bool startsNextKey() const {
        if (text_[at_] != '"' || !isSpace(text_[at_ - 1])) return false;
        const std::size_t lineStart = text_.find_last_not_of(" \t", at_ - 1);
        return text_[lineStart] == '\n' &&
               hasAt(text_, skipSpaces(text_, nextQuote(text_, at_ + 1) + 1), ':');
    }

    bool skipKeyless() {
        if (text_[at_] == ']' || text_[at_] == '}') {
            repairs_.add(Repair::Bracket);
            ++at_;
            return true;
        }
        repairs_.add(Repair::StrayText);
        const std::size_t size = json_.size();
        const bool isWhole = value();
        json_.resize(size);
        return isWhole;
    }

    bool key() {
        const bool hasOpeningQuote = text_[at_] == '"';
        const std::size_t start = at_ + (hasOpeningQuote ? 1 : 0);
        if (hasOpeningQuote) {
            std::size_t quote = nextQuote(text_, start);
            limits::checkSize(quote - start, limits::kStringBytes, "a string");
            const std::size_t next = skipSpaces(text_, quote + 1);
            if (next >= text_.size()) return runOut();
            if (text_[next] == ':' || !contains(text_.substr(start, quote - start), ":")) {
                // A key that holds quotes goes on to a later quote that stands before a colon.
                const bool isEnd = next > quote + 1 || contains(":,}", text_.substr(next, 1));
                const std::size_t later =
                    isEnd ? std::string_view::npos : text_.substr(quote, 256).find("\":");
                if (later != std::string_view::npos) quote += later;
                appendString(json_, text_.substr(start, quote - start), repairs_);
                at_ = quote + 1;
                return true;
            }
        }
        at_ = text_.find_first_of(":,}\n", start);
        if (isAtEnd()) return runOut();
        appendUnquoted(text_.substr(start, at_ - start), Repair::MissingQuote);
        return true;
    }

    bool runOut() {
        at_ = text_.size();
        return false;
    }

    bool string() {
        const StringEnd end = findStringEnd(context(), at_ + 1);
        if (end.at >= text_.size()) return runOut();
        appendString(json_, text_.substr(at_ + 1, end.at - at_ - 1), repairs_);
        if (!end.hasQuote) repairs_.add(Repair::MissingQuote);
        at_ = end.at + (end.hasQuote ? 1 : 0);
        return true;
    }

    /// Strips what quotes it has.
    void appendUnquoted(std::string_view text, Repair kind) {
        text = trimmed(text);
        limits::checkSize(text.size(), limits::kStringBytes, "a string");
        const std::size_t size = text.size();
        if (text.starts_with('\'')) text.remove_prefix(1);
        if (text.ends_with('"') || (text.size() < size && text.ends_with('\''))) text.remove_suffix(1);
        repairs_.add(text.size() < size ? Repair::MissingQuote : kind);
        appendString(json_, text, repairs_);
    }

    /// A locale can make a writer group the digits of a member's number: `"ts": 1,234,567,`.
    std::size_t endOfDigitGroups(std::size_t end) const {
        const auto isGroupAt = [this](std::size_t at) {
            return at + 4 < text_.size() && text_[at] == ',' && isDigit(text_[at + 1]) &&
                   isDigit(text_[at + 2]) && isDigit(text_[at + 3]) && !isDigit(text_[at + 4]);
        };
        if (closers_.back() != '}' || !isGroupAt(end)) return end;
        while (isGroupAt(end)) end += 4;
        return endOfToken(end);
    }

    std::size_t endOfToken(std::size_t at) const {
        while (at < text_.size() && !isSpace(text_[at]) && text_[at] != ',' && text_[at] != ']' &&
               text_[at] != '}')
            ++at;
        return at;
    }

    bool literal() {
        const std::size_t tokenEnd = endOfToken(at_);
        const std::size_t end = endOfDigitGroups(tokenEnd);
        const std::size_t next = skipSpaces(text_, end);
        const bool standsAlone =
            next < text_.size() && (next == end || contains(",]}\"", text_.substr(next, 1)) ||
                                    contains(text_.substr(end, next - end), "\n"));
        if (!standsAlone) return false;
        std::string_view token = text_.substr(at_, end - at_);
        std::string digits;
        if (end != tokenEnd) {
            std::erase(digits = token, ',');
            token = digits;
        }
        if (!appendLiteral(json_, token, repairs_)) return false;
        if (end != tokenEnd) repairs_.add(Repair::Number);
        at_ = end;
        return true;
    }

    bool bareValue() {
        if (literal()) return true;
        const std::size_t end = findBareEnd(context(), at_);
        if (end >= text_.size()) return runOut();
        appendUnquoted(text_.substr(at_, end - at_), Repair::BareWord);
        at_ = end;
        return true;
    }

    std::string_view text_;
    std::size_t at_ = 0;
    std::string json_;
    std::string closers_;
    Repairs repairs_;
    bool resumesAtObjects_ = false;
    bool isUnwinding_ = false; // Closing all that is open, up to the outermost array.
    std::size_t keptJson_ = 0;
    Repaired result_;
};

} // namespace

Repaired repairElements(std::string_view text, Elements kind, bool isLast) {
    return Repairer(text).elements(static_cast<char>(kind), isLast);
}

Repaired repairMembers(std::string_view text) {
    return Repairer(text).members();
}

} // namespace vramscope::json
