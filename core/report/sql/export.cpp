#include "core/report/sql/export.h"

#include <fmt/core.h>

#include <filesystem>

#include "core/base/error.h"
#include "core/base/file.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/present/words/notices.h"
#include "core/report/sql/database.h"

namespace vramscope::sql {
namespace {

template <class Row>
std::string rawName() {
    return fmt::format("raw_{}", kTableOf<Row>.name);
}

template <class F>
constexpr bool kIsText =
    std::is_same_v<typename F::Type, std::string> || std::is_same_v<typename F::Type, MemorySpace>;

/// Calls `visit` with each Field of an empty row.
template <class Row, class Visit>
void forEachColumn(const Visit& visit) {
    const Row row{};
    forEachField(row, visit);
}

/// A row's id is its number plus one, or its key if it has one. References hold that id.
template <class Row>
std::vector<std::string> definitions() {
    std::vector<std::string> columns{"id INTEGER PRIMARY KEY"};
    if (TableOf<Row>::kIsPerSpace) columns.emplace_back("space TEXT");
    forEachColumn<Row>([&columns]<class F>(F each) {
        if constexpr (F::kIsReference) {
            columns.push_back(
                fmt::format(R"("{}" INTEGER REFERENCES {})", each.name, rawName<typename F::Type::Target>()));
        } else if constexpr (F::kRole != Role::Key) {
            columns.push_back(fmt::format(R"("{}" {})", each.name, kIsText<F> ? "TEXT" : "INTEGER"));
        }
    });
    return columns;
}

std::string textAt(const std::string& id) {
    return fmt::format("(SELECT text FROM {} WHERE id = {})", rawName<std::string>(), id);
}

/// What a view shows for one column: a string as its text, an enumerator by name, and another table's row as
/// its id and the names that it has.
template <class F>
void select(F each, std::vector<std::string>& columns) {
    using Type = typename F::Type;
    const std::string value = fmt::format(R"(r."{}")", each.name);
    if constexpr (std::is_same_v<Type, StringId>) {
        columns.push_back(fmt::format(R"({} AS "{}")", textAt(value), each.name));
    } else if constexpr (F::kIsReference) {
        columns.push_back(fmt::format("{} AS {}_id", value, each.name));
        forEachColumn<typename Type::Target>([&]<class Inner>(Inner inner) {
            if constexpr (std::is_same_v<typename Inner::Type, StringId> && Inner::kRole == Role::Need) {
                const std::string id = fmt::format(R"((SELECT t."{}" FROM {} t WHERE t.id = {}))", inner.name,
                                                   rawName<typename Type::Target>(), value);
                columns.push_back(fmt::format("{} AS {}_{}", textAt(id), each.name, inner.name));
            }
        });
    } else if constexpr (std::is_enum_v<Type>) {
        std::string cases;
        for (std::size_t i = 0; i < namesOf(Type()).size(); ++i)
            cases += fmt::format(" WHEN {} THEN '{}'", i, keyOf(static_cast<Type>(i)));
        columns.push_back(fmt::format(R"(CASE {}{} END AS "{}")", value, cases, each.name));
    } else if constexpr (F::kRole != Role::Key) {
        columns.push_back(value);
    }
}

template <class Row>
void createViews(Database& database) {
    std::vector<std::string> columns{"r.id"};
    if (TableOf<Row>::kIsPerSpace) columns.emplace_back("r.space");
    const char* start = "";
    forEachColumn<Row>([&]<class F>(F each) {
        select(each, columns);
        if constexpr (F::kRole == Role::Start) start = each.name;
        if constexpr (F::kRole == Role::End || F::kRole == Role::LateEnd)
            columns.push_back(fmt::format("r.{} - r.{} AS duration_ns", each.name, start));
    });
    database.execute(fmt::format("CREATE VIEW {} AS SELECT\n  {}\nFROM {} r", kTableOf<Row>.name,
                                 joined(columns, ",\n  "), rawName<Row>()));
    if constexpr (requires { Row::kSubsets; }) {
        for (const Subset& subset : Row::kSubsets)
            database.execute(fmt::format("CREATE VIEW {} AS SELECT * FROM {} WHERE {}", subset.name,
                                         kTableOf<Row>.name, subset.condition));
    }
}

class Exporter {
public:
    Exporter(const Recording& recording, Database& database, Progress& progress)
        : recording_(recording), database_(database), progress_(progress) {}

    void run() {
        writeMetadata();
        forEachTable([this]<class Row>(TableOf<Row>) {
            const std::vector<std::string> columns = definitions<Row>();
            database_.execute(fmt::format("CREATE TABLE {} ({})", rawName<Row>(), joined(columns, ", ")));
            Database::Insertion insertion = database_.insertInto(rawName<Row>(), columns.size());
            std::size_t earlier = 0;
            recording_.forEachPartOf<Row>([&](MemorySpace space, const auto& rows) {
                rowsBefore_[tableKey<Row>(space)] = earlier;
                for (std::size_t i = 0; i < rows.size(); ++i) {
                    if (TableOf<Row>::kHoldsEvents) progress_.tick(i);
                    writeRow(insertion, space, earlier + i, recording_.finished<Row>(rows[i]));
                }
                earlier += rows.size();
            });
            forEachColumn<Row>([this]<class F>(F each) {
                // Most joins are by time.
                if constexpr (F::kRole == Role::Start)
                    database_.execute(
                        fmt::format("CREATE INDEX {0}_by_time ON {0} ({1})", rawName<Row>(), each.name));
            });
            createViews<Row>(database_);
        });
    }

private:
    template <class Row>
    void writeRow(Database::Insertion& insertion, MemorySpace space, std::size_t number, const Row& row) {
        auto id = static_cast<std::int64_t>(number + 1);
        forEachField(row, [&id]<class F>(F each) {
            if constexpr (F::kRole == Role::Key) id = each.value.raw();
        });
        insertion.add(id);
        if (TableOf<Row>::kIsPerSpace) insertion.add(spaceKey(space));
        forEachField(row, [&](auto each) { writeField(insertion, space, each); });
        insertion.endRow();
    }

    /// What is none or unknown is NULL.
    template <class F>
    void writeField(Database::Insertion& insertion, MemorySpace space, F each) {
        using Type = typename F::Type;
        if constexpr (F::kIsReference) {
            if (!each.value) return insertion.addNull();
            insertion.add(static_cast<std::int64_t>(rowsBefore_[tableKey<typename Type::Target>(space)] +
                                                    each.value.raw()));
        } else if constexpr (F::kRole == Role::Amount || F::kRole == Role::Time) {
            each.value == kUnknown ? insertion.addNull() : insertion.add(each.value);
        } else if constexpr (F::kRole == Role::LateEnd) {
            insertion.add(each.value.get());
        } else if constexpr (std::is_same_v<Type, MemorySpace>) {
            insertion.add(spaceKey(each.value));
        } else if constexpr (std::is_same_v<Type, std::string>) {
            insertion.add(each.value);
        } else if constexpr (F::kRole != Role::Key) {
            insertion.add(static_cast<std::int64_t>(each.value));
        }
    }

    void writeMetadata() {
        database_.execute(
            "CREATE TABLE metadata (key TEXT PRIMARY KEY, value); CREATE TABLE warnings (text TEXT)");
        Database::Insertion facts = database_.insertInto("metadata", 2);
        const auto write = [&facts](const std::string& key, const auto& value) {
            facts.add(key);
            facts.add(value);
            facts.endRow();
        };
        const Metadata& metadata = recording_.metadata;
        write("source_format", metadata.sourceFormat);
        write("has_time", metadata.hasTime ? 1 : 0);
        write("duration_ns", recording_.range.duration());
        write("dropped_events", recording_.droppedEvents);
        for (const auto& [key, text] : {std::pair("source_name", metadata.sourceName),
                                        {"command", metadata.command},
                                        {"host", metadata.host}}) {
            if (!text.empty()) write(key, text);
        }
        for (const auto& [key, number] : {std::pair("pid", metadata.pid),
                                          {"rank", metadata.rank},
                                          {"world_size", metadata.worldSize},
                                          {"start_unix_ns", metadata.startUnixNs}}) {
            if (number) write(key, *number);
        }
        if (!recording_.steps().empty()) write("step_kind", keyOf(recording_.steps()[0].kind));
        if (metadata.allocator) write("alloc_conf", metadata.allocator->text);
        for (const auto& [name, version] : metadata.versions) write("version/" + name, version);
        for (std::size_t i = 0; i < metadata.processes.size(); ++i)
            write(fmt::format("process/{}", i), metadata.processes[i]);
        for (const auto& [space, device] : metadata.devices) {
            if (!device.name.empty()) write("name/" + spaceKey(space), device.name);
            if (device.capacity) write("capacity/" + spaceKey(space), *device.capacity);
        }
        for (const auto& [key, json] : metadata.userMetadata) write("user/" + key, withControlsEscaped(json));

        Database::Insertion warnings = database_.insertInto("warnings", 1);
        for (const std::string& warning : warningsOf(recording_)) {
            warnings.add(warning);
            warnings.endRow();
        }
    }

    const Recording& recording_;
    Database& database_;
    Progress& progress_;
    /// All spaces share one SQL table, so a space's ids go on from those of the spaces before it.
    std::map<TableKey, std::size_t> rowsBefore_;
};

} // namespace

void save(const Recording& recording, const std::string& path, Progress& progress) {
    OutputFile file(path);
    if (file.temporaryPath().empty())
        throw Error("Cannot write a database to " + path + ", which is not a regular file.");
    progress.begin("Writing", recording.eventCount());
    {
        Database database(file.temporaryPath(), path);
        // The file gets its name only when it is whole, so it needs no journal.
        database.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
        Exporter(recording, database, progress).run();
        database.execute("COMMIT");
    }
    file.publish();
    // SQLite would apply an earlier database's unfinished changes to this one.
    std::error_code ignored;
    const std::string real =
        std::filesystem::exists(path, ignored) ? std::filesystem::canonical(path).string() : path;
    for (const char* suffix : {"-wal", "-shm", "-journal"}) std::filesystem::remove(real + suffix, ignored);
}

} // namespace vramscope::sql
