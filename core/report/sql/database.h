// The little of SQLite that writing a new database needs. All of it throws Error.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

struct sqlite3;
struct sqlite3_stmt;

namespace vramscope::sql {

class Database {
public:
    class Insertion {
    public:
        /// Each fills the next column. Text is bound, and so is never read as SQL.
        void add(std::int64_t number);
        void add(std::string_view text);
        void addNull();
        void endRow();

    private:
        friend Database;
        Insertion(const Database& database, sqlite3_stmt* statement);

        const Database& database_;
        std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
        int column_ = 0;
    };

    /// The file must be there, and empty. `name` is for messages.
    Database(const std::string& path, std::string name);

    void execute(const std::string& sql);
    /// A row replaces an earlier one with the same primary key.
    Insertion insertInto(std::string_view table, std::size_t columns);

private:
    void check(int status) const;

    std::string name_;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

} // namespace vramscope::sql
