// A value of JSON and one of a pickle, with one interface. Each takes any value, and gives nothing for one of
// another type.
#pragma once

#include "core/formats/json/values.h"
#include "core/formats/pickle/document.h"

namespace vramscope::flight {

class JsonNode {
public:
    explicit JsonNode(std::optional<json::Element> value = {}) : value_(value) {}

    bool exists() const { return value_.has_value(); }
    std::string_view text() const { return value_ ? json::textOf(*value_) : ""; }

    std::optional<std::int64_t> integer() const {
        if (!value_) return std::nullopt;
        return value_->is_bool() ? std::int64_t{value_->get_bool().value_unsafe()} : json::integerOf(*value_);
    }

    JsonNode at(std::string_view key) const {
        json::Element found;
        return value_ && value_->at_key(key).get(found) == simdjson::SUCCESS ? JsonNode(found) : JsonNode();
    }

    std::vector<JsonNode> items(std::size_t most) const {
        std::vector<JsonNode> found;
        if (simdjson::dom::array array; value_ && value_->get(array) == simdjson::SUCCESS) {
            for (auto item = array.begin(); item != array.end() && found.size() < most; ++item)
                found.emplace_back(*item);
        }
        return found;
    }

    std::vector<std::pair<std::string_view, JsonNode>> members() const {
        std::vector<std::pair<std::string_view, JsonNode>> found;
        if (simdjson::dom::object object; value_ && value_->get(object) == simdjson::SUCCESS) {
            for (const auto [key, value] : object) found.emplace_back(key, value);
        }
        return found;
    }

private:
    std::optional<json::Element> value_;
};

class PickleNode {
public:
    PickleNode(const pickle::Document& document, pickle::Value value) : document_(&document), value_(value) {}

    bool exists() const { return static_cast<bool>(value_); }
    std::string_view text() const { return document_->text(value_); }
    std::optional<std::int64_t> integer() const { return document_->integer(value_); }

    PickleNode at(std::string_view key) const {
        // No dict that is asked for a key has so many, and a huge one may be shared by all entries.
        constexpr std::size_t kMostItems = 200;
        return {*document_,
                document_->dict(value_).size() <= kMostItems ? document_->at(value_, key) : pickle::Value()};
    }

    std::vector<PickleNode> items(std::size_t most) const {
        const pickle::Items all = document_->list(value_);
        std::vector<PickleNode> found;
        for (const pickle::Value item : all.first(std::min(most, all.size())))
            found.emplace_back(*document_, item);
        return found;
    }

    std::vector<std::pair<std::string_view, PickleNode>> members() const {
        const pickle::Items all = document_->dict(value_);
        std::vector<std::pair<std::string_view, PickleNode>> found;
        for (std::size_t i = 0; i + 1 < all.size(); i += 2)
            found.emplace_back(document_->text(all[i]), PickleNode(*document_, all[i + 1]));
        return found;
    }

private:
    const pickle::Document* document_;
    pickle::Value value_;
};

} // namespace vramscope::flight
