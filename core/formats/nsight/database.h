// The little of SQLite that reading someone else's database needs. All of it throws Unreadable.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace vramscope::nsight {

/// For one thread. It takes no locks, and writes nothing beside the file.
class Database {
public:
    class Query {
    public:
        /// Starts it again, with this value for its one parameter.
        void restartWith(std::int64_t value);
        bool next();
        /// NULL reads as `absent`.
        std::int64_t number(int column, std::int64_t absent = 0) const;
        /// Valid until next().
        std::string_view text(int column) const;

    private:
        friend Database;
        Query(const Database& database, sqlite3_stmt* statement);

        const Database& database_;
        std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
    };

    explicit Database(const std::string& path);

    /// Only those that hold rows. A view or a virtual table would run the file's own code.
    std::set<std::string> tables() const;
    /// Without generated columns, which would run code too.
    std::set<std::string, std::less<>> columnsOf(const std::string& table) const;
    Query query(const std::string& sql) const;
    /// The columns of a table, in the order given. One that it lacks reads as NULL.
    Query select(const std::string& table, const std::vector<std::string_view>& columns,
                 const std::string& rest = {}) const;
    static std::string quoted(std::string_view name);

private:
    void check(int status) const;

    std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

} // namespace vramscope::nsight
