#include "core/formats/nsight/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <filesystem>

#include "core/formats/io/limits.h"

namespace vramscope::nsight {
namespace {

std::string uriOf(const std::string& path) {
    std::string uri = "file:";
    for (const char letter : std::filesystem::absolute(path).string())
        uri += letter == '/' ? "/" : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
    return uri + "?immutable=1";
}

} // namespace

Database::Database(const std::string& path) : connection_(nullptr, sqlite3_close_v2) {
    sqlite3* connection = nullptr;
    const int status = sqlite3_open_v2(uriOf(path).c_str(), &connection,
                                       SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(connection);
    check(status);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
    sqlite3_limit(connection, SQLITE_LIMIT_LENGTH, static_cast<int>(limits::kStringBytes));
}

void Database::check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
    if (status == SQLITE_NOMEM) throw std::bad_alloc();
    throw Unreadable(fmt::format(
        "is an SQLite database that is cut short or damaged ({}). Copy it again, or export it again.",
        validUtf8(sqlite3_errmsg(connection_.get()))));
}

std::string Database::quoted(std::string_view name) {
    std::string text = "\"";
    for (const char letter : name) text.append(letter == '"' ? 2 : 1, letter);
    return text + '"';
}

Database::Query Database::query(const std::string& sql) const {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr));
    return {*this, statement};
}

std::set<std::string> Database::tables() const {
    std::set<std::string> names;
    for (Query rows = query("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0");
         rows.next();)
        names.emplace(rows.text(0));
    return names;
}

std::set<std::string, std::less<>> Database::columnsOf(const std::string& table) const {
    std::set<std::string, std::less<>> names{"rowid"};
    for (Query rows = query("PRAGMA table_info(" + quoted(table) + ")"); rows.next();)
        names.emplace(rows.text(1));
    return names;
}

Database::Query Database::select(const std::string& table, const std::vector<std::string_view>& columns,
                                 const std::string& rest) const {
    const auto present = columnsOf(table);
    std::vector<std::string> names;
    for (const std::string_view column : columns)
        names.push_back(present.contains(column) ? quoted(column) : "NULL");
    return query(fmt::format("SELECT {} FROM {} {}", joined(names, ", "), quoted(table), rest));
}

Database::Query::Query(const Database& database, sqlite3_stmt* statement)
    : database_(database), statement_(statement, sqlite3_finalize) {}

void Database::Query::restartWith(std::int64_t value) {
    sqlite3_reset(statement_.get());
    database_.check(sqlite3_bind_int64(statement_.get(), 1, value));
}

bool Database::Query::next() {
    const int status = sqlite3_step(statement_.get());
    database_.check(status);
    return status == SQLITE_ROW;
}

std::int64_t Database::Query::number(int column, std::int64_t absent) const {
    const std::int64_t value = sqlite3_column_int64(statement_.get(), column);
    return value != 0 || absent == 0 || sqlite3_column_type(statement_.get(), column) != SQLITE_NULL ? value
                                                                                                     : absent;
}

std::string_view Database::Query::text(int column) const {
    const auto* letters = reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
    return letters == nullptr ? std::string_view()
                              : std::string_view(letters, sqlite3_column_bytes(statement_.get(), column));
}

} // namespace vramscope::nsight
