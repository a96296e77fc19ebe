#include "core/formats/perfetto/annotations.h"

#include <protozero/pbf_reader.hpp>

#include "core/base/json.h"
#include "core/formats/io/limits.h"
#include "core/formats/io/protobuf.h"

namespace vramscope::perfetto {
namespace {

/// Of DebugAnnotation.
enum AnnotationField : std::uint32_t {
    NameId = numberField(1),
    Bool = numberField(2),
    Unsigned = numberField(3),
    Integer = numberField(4),
    Double = doubleField(5),
    String = bytesField(6),
    Name = bytesField(10),
    DictEntry = bytesField(11),
    ArrayValue = bytesField(12),
};

struct Annotation {
    std::string name = "\"\"", value;
};

Annotation parseAnnotation(std::string_view bytes, const InternedNames& names, std::size_t depth) {
    // The event and its arguments are around it.
    constexpr std::size_t kOuterLevels = 4;
    limits::checkNesting(depth + kOuterLevels);
    Annotation annotation;
    std::string scalar, entries, items;
    for (protozero::pbf_reader fields(bytes.data(), bytes.size()); fields.next();) {
        switch (fields.tag_and_type()) {
        case NameId:
            annotation.name = nameWithId(names, fields.get_uint64());
            break;
        case Name:
            annotation.name = jsonString(bytesIn(fields));
            break;
        case Bool:
            scalar = fields.get_uint64() != 0 ? "true" : "false";
            break;
        case Unsigned:
            scalar = std::to_string(fields.get_uint64());
            break;
        case Integer:
            scalar = std::to_string(fields.get_int64());
            break;
        case Double:
            scalar = dumpJson(fields.get_double());
            break;
        case String:
            scalar = jsonString(bytesIn(fields));
            break;
        case DictEntry: {
            const Annotation entry = parseAnnotation(bytesIn(fields), names, depth + 1);
            entries.append(entries.empty() ? "" : ",").append(entry.name).append(":") += entry.value;
            break;
        }
        case ArrayValue:
            items.append(items.empty() ? "" : ",") +=
                parseAnnotation(bytesIn(fields), names, depth + 1).value;
            break;
        default:
            fields.skip();
        }
        limits::checkSize(entries.size(), limits::kJsonPartBytes, "an event");
    }
    // An empty array leaves no field.
    annotation.value = !scalar.empty() ? scalar : !entries.empty() ? "{" + entries + "}" : "[" + items + "]";
    return annotation;
}

} // namespace

std::string jsonString(std::string_view text) {
    const auto isPlain = [](char letter) {
        return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
    };
    return std::ranges::all_of(text, isPlain) ? std::string("\"").append(text) + '"' : dumpJson(text);
}

std::string_view nameWithId(const InternedNames& names, std::uint64_t id) {
    const auto found = names.find(id);
    return found != names.end() ? std::string_view(found->second) : "\"\"";
}

void appendAnnotation(std::string& json, std::string_view annotation, const InternedNames& names) {
    const Annotation parsed = parseAnnotation(annotation, names, 0);
    json.append(json.empty() ? "" : ",").append(parsed.name).append(":") += parsed.value;
    limits::checkSize(json.size(), limits::kJsonPartBytes, "an event");
}

} // namespace vramscope::perfetto
