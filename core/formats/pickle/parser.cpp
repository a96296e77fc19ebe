#include "core/formats/pickle/parser.h"

#include <bit>
#include <cstring>

#include "core/formats/io/limits.h"
#include "core/formats/pickle/dict_shapes.h"
#include "core/formats/pickle/opcodes.h"

namespace vramscope::pickle {
namespace {

/// A class's payload says whether its argument is a default (defaultdict) or would be content.
constexpr std::int64_t kPlainDict = 0;
constexpr std::int64_t kDefaultDict = 1;

[[noreturn]] void refuseCheckpoint() {
    throw ForeignFile("seems to be a model checkpoint");
}

class Parser {
public:
    Parser(Input& input, Document& document, Folder& folder)
        : input_(input), document_(document), folder_(folder) {}

    [[gnu::flatten]] Value run() {
        for (;;) {
            pushScalars();
            const auto opcode = static_cast<Opcode>(take<std::uint8_t>());
            if (opcode == Opcode::Stop) {
                const Value root = pop();
                input_.skip(next_ - start_);
                return root;
            }
            execute(opcode);
        }
    }

private:
    /// Takes the references and small numbers that come next, of which a snapshot mostly consists. It keeps
    /// its place in registers, and leaves all that needs a check or may fail to execute().
    [[gnu::always_inline]] void pushScalars() {
        // Of these instructions, with the eight bytes that are loaded.
        constexpr std::ptrdiff_t kLongest = 10;
        if (end_ - next_ < kLongest) return;
        const char* next = next_;
        // The shortest takes two bytes.
        const char* const last =
            next + std::min(end_ - next - kLongest, 2 * static_cast<std::ptrdiff_t>(capacity_ - size_));
        const Memo& memo = memo_;
        const std::size_t remembered = memo_.size();
        Value* top = stack_.data() + size_;
        // A chain of tests, in order of frequency, is predicted better than one jump that goes anywhere.
        while (next < last) {
            const auto opcode = static_cast<Opcode>(*next);
            const auto byte = static_cast<std::uint8_t>(next[1]);
            if (opcode == Opcode::LongBinGet && load<std::uint32_t>(next + 1) < remembered) {
                *top++ = memo[load<std::uint32_t>(next + 1)];
                next += 5;
            } else if (opcode == Opcode::BinGet && byte < remembered) {
                *top++ = memo[byte];
                next += 2;
            } else if (opcode == Opcode::Long1 && (byte == 7 || byte == 6 || byte == 5)) {
                // Times and addresses. With constant lengths, the next instruction need not wait for this
                // one.
                if (byte == 7) {
                    *top++ = shortLong(next + 2, 7);
                    next += 9;
                } else if (byte == 6) {
                    *top++ = shortLong(next + 2, 6);
                    next += 8;
                } else {
                    *top++ = shortLong(next + 2, 5);
                    next += 7;
                }
            } else if (opcode == Opcode::BinInt1) {
                *top++ = {Type::Integer, byte};
                next += 2;
            } else if (opcode == Opcode::BinInt2) {
                *top++ = {Type::Integer, load<std::uint16_t>(next + 1)};
                next += 3;
            } else if (opcode == Opcode::BinInt) {
                *top++ = {Type::Integer, load<std::int32_t>(next + 1)};
                next += 5;
            } else {
                break;
            }
        }
        next_ = next;
        size_ = top - stack_.data();
    }

    template <class T>
    static T load(const char* bytes) {
        T value;
        std::memcpy(&value, bytes, sizeof value);
        return value;
    }

    /// For one to seven bytes, of which eight can be loaded.
    static Value shortLong(const char* bytes, std::size_t size) {
        const std::size_t spare = 64 - 8 * size;
        return {Type::Integer, static_cast<std::int64_t>(load<std::uint64_t>(bytes) << spare) >> spare};
    }

    /// Takes a dict's start. While dicts hold only references and small numbers, it goes on to the next.
    [[gnu::always_inline]] void openDicts() {
        constexpr std::array kStart{Opcode::Memoize, Opcode::Mark};
        for (;; ++next_) {
            pushContainer(Type::Dict);
            if (static_cast<std::size_t>(end_ - next_) < kStart.size() + DictShapes::kLookahead ||
                capacity_ - size_ < DictShapes::kMostItems ||
                std::memcmp(next_, kStart.data(), kStart.size()) != 0)
                return;
            Value* const first = stack_.data() + size_;
            Value* last = first;
            const char* next = next_ + kStart.size();
            memo_.append(first[-1]);
            shapes_.read(next, memo_, last);
            if (static_cast<Opcode>(*next) != Opcode::SetItems) {
                next_ = next;
                mark();
                size_ += last - first;
                return;
            }
            next_ = next + 1;
            setItems({first, last});
            if (static_cast<Opcode>(*next_) != Opcode::EmptyDict) return;
        }
    }

    void mark() {
        marks_.push_back(floor_);
        floor_ = size_;
        limits::checkNesting(marks_.size());
    }

    [[gnu::always_inline]] void execute(Opcode opcode) {
        if (opcode == Opcode::SetItems) return setItems(popToMark());
        if (opcode == Opcode::EmptyDict) return openDicts();
        switch (opcode) {
        case Opcode::LongBinGet:
            return recall(take<std::uint32_t>());
        case Opcode::BinGet:
            return recall(take<std::uint8_t>());
        case Opcode::Long1:
            return push(takeLong());
        case Opcode::BinInt1:
            return push({Type::Integer, take<std::uint8_t>()});
        case Opcode::BinInt2:
            return push({Type::Integer, take<std::uint16_t>()});
        case Opcode::BinInt:
            return push({Type::Integer, take<std::int32_t>()});
        case Opcode::Memoize:
            return memo_.append(top());
        case Opcode::Mark:
            return mark();
        case Opcode::EmptyList:
        case Opcode::EmptyTuple:
        case Opcode::EmptySet:
            return pushContainer(Type::List);
        case Opcode::Appends:
        case Opcode::AddItems:
            return appendItems(popToMark());
        default:
            return executeRare(opcode);
        }
    }

    [[gnu::noinline]] void executeRare(Opcode opcode) {
        switch (opcode) {
        case Opcode::Proto:
            if (const int protocol = take<std::uint8_t>(); protocol < 2 || protocol > 5)
                throw ForeignFile("starts like a pickle, but of the unknown protocol " +
                                  std::to_string(protocol));
            return;
        case Opcode::Frame:
            return static_cast<void>(take<std::uint64_t>());
        case Opcode::None:
            return push({});
        case Opcode::True:
            return push({Type::Integer, 1});
        case Opcode::False:
            return push({Type::Integer, 0});
        case Opcode::BinFloat:
            return push(document_.addFloat(std::bit_cast<double>(__builtin_bswap64(take<std::uint64_t>()))));
        case Opcode::ShortBinUnicode:
        case Opcode::ShortBinString:
        case Opcode::ShortBinBytes:
            return pushString(take<std::uint8_t>());
        case Opcode::BinUnicode:
        case Opcode::BinString:
        case Opcode::BinBytes:
            return pushString(take<std::uint32_t>());
        case Opcode::BinUnicode8:
        case Opcode::BinBytes8:
        case Opcode::ByteArray8:
            return pushString(take<std::uint64_t>());
        case Opcode::BinPut:
            return remember(take<std::uint8_t>());
        case Opcode::LongBinPut:
            return remember(take<std::uint32_t>());
        case Opcode::SetItem:
            return setItems(pop(2));
        case Opcode::Append:
            return appendItems(pop(1));
        case Opcode::Tuple:
        case Opcode::FrozenSet:
            return pushTuple(popToMark());
        case Opcode::Tuple1:
            return pushTuple(pop(1));
        case Opcode::Tuple2:
            return pushTuple(pop(2));
        case Opcode::Tuple3:
            return pushTuple(pop(3));
        case Opcode::Pop:
            return static_cast<void>(pop());
        case Opcode::PopMark:
            return static_cast<void>(popToMark());
        case Opcode::Dup:
            return push(top());
        case Opcode::Global: {
            const std::string module = takeLine();
            return pushClass(module, takeLine());
        }
        case Opcode::StackGlobal: {
            const Items names = pop(2);
            return pushClass(document_.text(names[0]), document_.text(names[1]));
        }
        case Opcode::Reduce:
            return makeDict(pop(2));
        case Opcode::BinPersistentId:
            refuseCheckpoint();
        default:
            fail("an instruction that plain data does not use");
        }
    }

    [[noreturn, gnu::noinline]] void fail(const char* what) const {
        throw Unreadable("is a damaged pickle: near byte " + std::to_string(position()) + " it has " + what +
                         ". Copy it again, in binary mode.");
    }

    std::uint64_t position() const { return input_.position() + (next_ - start_); }

    /// A single byte can make a value, and such bytes pack a thousandfold.
    void checkMemory() const {
        limits::checkHeld(document_.looseBytes() + capacity_ * sizeof(Value), input_);
        // Each real value takes more of the file than its number does here.
        if (memo_.size() * sizeof(Value) + document_.containerBytes() >
            limits::kFreelyHeldBytes + 2 * input_.position())
            limits::refuse("makes more values than its size can explain");
    }

    [[gnu::noinline]] void refill(std::size_t size) {
        input_.skip(next_ - start_);
        checkMemory();
        const std::string_view bytes = input_.peek(size);
        if (bytes.size() < size) {
            throw Unreadable(
                "is a pickle that is cut short after " +
                formatCount(static_cast<std::int64_t>(input_.position() + bytes.size()), "byte") +
                ". A snapshot can only be read whole: copy it again, or dump it again.");
        }
        start_ = next_ = bytes.data();
        end_ = next_ + bytes.size();
    }

    const char* take(std::size_t size) {
        if (static_cast<std::size_t>(end_ - next_) < size) [[unlikely]]
            refill(size);
        next_ += size;
        return next_ - size;
    }

    template <class T>
    T take() {
        return load<T>(take(sizeof(T)));
    }

    std::string takeLine() {
        std::string line;
        for (char letter = take<char>(); letter != '\n'; letter = take<char>()) {
            if ((line += letter).size() > 1000) fail("a name that does not end");
        }
        return line;
    }

    Value takeLong() {
        const std::size_t size = take<std::uint8_t>();
        const char* bytes = take(size);
        if (size == 0 || size > 7 || end_ - bytes < 8) [[unlikely]]
            return wideLong({bytes, size});
        return shortLong(bytes, size);
    }

    /// An address with its top bit set takes nine bytes. Anything larger is no number of ours.
    [[gnu::noinline]] Value wideLong(std::string_view bytes) {
        if (bytes == "\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19")
            refuseCheckpoint(); // torch.save's old signature.
        if (bytes.size() > 9 || (bytes.size() == 9 && bytes.back() != 0)) return {};
        std::int64_t bits = !bytes.empty() && (bytes.back() & 0x80) != 0 ? -1 : 0;
        bytes.copy(reinterpret_cast<char*>(&bits), sizeof bits);
        return Value::fits(bits) ? Value(Type::Integer, bits) : document_.addWideInteger(bits);
    }

    void push(Value value) {
        if (size_ == capacity_) [[unlikely]]
            growStack();
        stack_[size_++] = value;
    }

    [[gnu::noinline]] void growStack() { stack_.resize(capacity_ = 2 * capacity_ + 1024); }

    Value top() const {
        if (size_ == floor_) fail("an instruction with nothing to work on");
        return stack_[size_ - 1];
    }

    /// The items stay valid until the next push.
    Items pop(std::size_t count) {
        if (size_ - floor_ < count) fail("an instruction with nothing to work on");
        size_ -= count;
        return {stack_.data() + size_, count};
    }

    Value pop() { return pop(1)[0]; }

    Items popToMark() {
        if (marks_.empty()) fail("the end of a list that never began");
        const Items items = pop(size_ - floor_);
        floor_ = marks_.back();
        marks_.pop_back();
        return items;
    }

    void recall(std::size_t index) {
        if (index >= memo_.size()) fail("a reference to a value that it does not hold");
        push(memo_[index]);
    }

    void remember(std::size_t index) {
        if (index > position() + 255) fail("an impossible number for a value");
        if (index < memo_.size()) shapes_.forget();
        while (memo_.size() <= index) memo_.append({});
        memo_[index] = top();
    }

    void pushString(std::uint64_t size) {
        limits::checkSize(size, limits::kStringBytes, "a string");
        push(document_.addString({take(size), size}));
    }

    void pushContainer(Type type) {
        if (marks_.empty()) limits::checkNesting(size_); // Containers of one item nest without marks.
        push(document_.addContainer(type));
    }

    void pushTuple(Items items) {
        const Value tuple = document_.addContainer(Type::List);
        document_.append(tuple, items);
        push(tuple);
    }

    [[gnu::noinline]] void appendItems(Items items) {
        if (top().type() != Type::List) fail("items for something that is no list");
        if (!folder_.foldInto(top(), items)) document_.append(top(), items);
    }

    void setItems(Items items) {
        const Value dict = top();
        if (dict.type() != Type::Dict || items.size() % 2 != 0) fail("items for something that is no dict");
        const Record record = document_.isEmpty(dict) ? folder_.fold(items) : kNoRecord;
        if (record != kNoRecord) {
            document_.fold(dict, record);
        } else {
            document_.append(dict, items);
        }
    }

    void pushClass(std::string_view module, std::string_view name) {
        const bool isBuiltIn = module == "builtins" || module == "__builtin__";
        if (module == "collections" && name == "defaultdict") return push({Type::DictClass, kDefaultDict});
        if ((module == "collections" && name == "OrderedDict") || (isBuiltIn && name == "dict"))
            return push({Type::DictClass, kPlainDict});
        if (isBuiltIn && (name == "int" || name == "long" || name == "list" || name == "float"))
            return push({}); // Such a value is only ever a defaultdict's default.
        if (module.starts_with("torch.") && (name.starts_with("_rebuild") || module.starts_with("torch.nn")))
            refuseCheckpoint();
        throw ForeignFile("seems to be a pickle of Python objects (it names " +
                          validUtf8(module.substr(0, 60)) + "." + validUtf8(name.substr(0, 60)) +
                          ", which was not run)");
    }

    void makeDict(Items call) {
        if (call[0].type() != Type::DictClass ||
            (call[0].payload() == kPlainDict && !document_.list(call[1]).empty()))
            throw ForeignFile(
                "seems to be a pickle of Python objects (it asks for a call, which was not made)");
        pushContainer(Type::Dict);
    }

    Input& input_;
    Document& document_;
    Folder& folder_;
    const char *start_ = nullptr, *next_ = nullptr, *end_ = nullptr; // In the input's buffer.
    std::vector<Value> stack_;
    std::size_t size_ = 0, capacity_ = 0;
    std::size_t floor_ = 0; // The stack's size at the last mark.
    std::vector<std::size_t> marks_;
    Memo memo_;
    DictShapes shapes_;
};

} // namespace

Value parse(Input& input, Document& document, Folder& folder) {
    return Parser(input, document, folder).run();
}

} // namespace vramscope::pickle
