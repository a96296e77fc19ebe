#include "core/report/sql/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <filesystem>

#include "core/base/error.h"
#include "core/base/text.h"

namespace vramscope::sql {

Database::Database(const std::string& path, std::string name)
    : name_(std::move(name)), connection_(nullptr, sqlite3_close) {
    sqlite3* connection = nullptr;
    // SQLite would take a relative path that starts with "file:" for a URI.
    const int status = sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &connection,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(connection);
    check(status);
}

void Database::check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_DONE) return;
    throw Error(fmt::format("Cannot write {}: {}.", name_, sqlite3_errmsg(connection_.get())));
}

void Database::execute(const std::string& sql) {
    check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

Database::Insertion Database::insertInto(std::string_view table, std::size_t columns) {
    const std::string sql = fmt::format("INSERT OR REPLACE INTO {} VALUES ({})", table,
                                        joined(std::vector<std::string>(columns, "?"), ", "));
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr));
    return {*this, statement};
}

Database::Insertion::Insertion(const Database& database, sqlite3_stmt* statement)
    : database_(database), statement_(statement, sqlite3_finalize) {}

void Database::Insertion::add(std::int64_t number) {
    database_.check(sqlite3_bind_int64(statement_.get(), ++column_, number));
}

void Database::Insertion::add(std::string_view text) {
    const std::string valid = validUtf8(text);
    database_.check(sqlite3_bind_text64(statement_.get(), ++column_, valid.data(), valid.size(),
                                        SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Database::Insertion::addNull() {
    database_.check(sqlite3_bind_null(statement_.get(), ++column_));
}

void Database::Insertion::endRow() {
    database_.check(sqlite3_step(statement_.get()));
    database_.check(sqlite3_reset(statement_.get()));
    column_ = 0;
}

} // namespace vramscope::sql
