#include "output/json/bounded_json.h"

#include <array>
#include <istream>
#include <stdexcept>
#include <vector>

#include "base/text.h"

namespace rpcscope::output {
namespace {

constexpr std::size_t most_json_bytes = std::size_t{256} << 20;
constexpr std::size_t longest_token = std::size_t{4} << 20;
constexpr std::size_t most_held_bytes = std::size_t{128} << 20;
constexpr std::size_t longest_held_text = std::size_t{64} << 10;
constexpr std::size_t most_held_elements = 16'384;
// The library copies and prints values by recursion, which a deep enough document turns into a crash.
constexpr std::size_t deepest_nesting = 64;

/// The parser keeps all that it has read since the last text or number began, before it tells of any of it.
class BoundedText : public std::streambuf {
  public:
    explicit BoundedText(const std::function<std::size_t(std::span<char>)>& read) : read_(read) {}

    void note_token() { token_began_ = total_; }

  private:
    int_type underflow() override {
        const std::size_t length = read_(buffer_);
        total_ += length;
        if (total_ > most_json_bytes) throw std::range_error("it is over 256 MiB");
        if (total_ - token_began_ > longest_token)
            throw std::range_error("it has a text, or a stretch with no text or number, of over 4 MiB");
        setg(buffer_.data(), buffer_.data(), buffer_.data() + length);
        return length == 0 ? traits_type::eof() : traits_type::to_int_type(buffer_[0]);
    }

    const std::function<std::size_t(std::span<char>)>& read_;
    std::array<char, 16'384> buffer_{};
    std::size_t total_ = 0;
    std::size_t token_began_ = 0;
};

class BoundedBuilder final : public nlohmann::json::json_sax_t {
  public:
    using Value = nlohmann::json;

    BoundedBuilder(Value& root, BoundedText& text, const MemberFilter& is_wanted)
        : text_(text), is_wanted_(is_wanted), member_(&root) {}

    bool null() override { return add(nullptr); }
    bool boolean(bool value) override { return add(value); }
    bool number_integer(number_integer_t value) override { return add_number(value); }
    bool number_unsigned(number_unsigned_t value) override { return add_number(value); }
    bool number_float(number_float_t value, const string_t& /*text*/) override { return add_number(value); }
    bool binary(binary_t& /*value*/) override { return false; }
    bool start_object(std::size_t /*size*/) override { return open(Value::value_t::object); }
    bool start_array(std::size_t /*size*/) override { return open(Value::value_t::array); }
    bool end_object() override { return close(); }
    bool end_array() override { return close(); }

    bool string(string_t& text) override {
        text_.note_token();
        if (Value* place = next_place()) *place = held(text);
        return true;
    }

    bool key(string_t& key) override {
        text_.note_token();
        const Level& object = levels_.back();
        member_ = nullptr;
        if (object.value == nullptr || !is_wanted_(object.key, key)) return true;
        hold_element_of(*object.value);
        key_ = held(key);
        member_ = &(*object.value)[key_];
        return true;
    }

    bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                     const Value::exception& error) override {
        // It quotes the token.
        constexpr std::size_t longest_message = 300;
        throw std::invalid_argument(valid_utf8(std::string_view(error.what()).substr(0, longest_message)));
    }

  private:
    struct Level {
        Value* value;  ///< Null if it is not wanted.
        std::string key;
    };

    void hold(std::size_t bytes) {
        held_bytes_ += bytes;
        if (held_bytes_ > most_held_bytes)
            throw std::range_error("its procedures, locks and warnings take over 128 MiB of memory");
    }

    std::string held(const std::string& text) {
        if (text.size() > longest_held_text) throw std::range_error("it has a name of over 64 KiB");
        hold(text.size());
        return text;
    }

    void hold_element_of(const Value& container) {
        // About what a value takes, with its text's or container's own header, and its node in a map.
        constexpr std::size_t element_bytes = 80;
        if (container.size() == most_held_elements)
            throw std::range_error("it has a list or object of over 16,384 elements");
        hold(container.is_array() ? element_bytes : 2 * element_bytes);
    }

    [[nodiscard]] bool is_in_list() const {
        return !levels_.empty() && levels_.back().value != nullptr && levels_.back().value->is_array();
    }

    /// Null if the next value is not wanted.
    Value* next_place() {
        if (!is_in_list()) return std::exchange(member_, nullptr);
        hold_element_of(*levels_.back().value);
        return &levels_.back().value->emplace_back();
    }

    bool add(Value value) {
        if (Value* place = next_place()) *place = std::move(value);
        return true;
    }

    bool add_number(Value value) {
        text_.note_token();
        return add(std::move(value));
    }

    bool open(Value::value_t kind) {
        if (levels_.size() == deepest_nesting)
            throw std::range_error("its lists and objects are nested too deeply");
        Value* place = next_place();
        if (place != nullptr) *place = kind;
        levels_.push_back({place, place == nullptr ? "" : is_in_list() ? levels_.back().key : key_});
        return true;
    }

    bool close() {
        levels_.pop_back();
        return true;
    }

    BoundedText& text_;
    const MemberFilter& is_wanted_;
    std::vector<Level> levels_;
    Value* member_;  ///< Where the value after the last key goes.
    std::string key_;
    std::size_t held_bytes_ = 0;
};

}  // namespace

nlohmann::json parse_bounded(const std::function<std::size_t(std::span<char>)>& read,
                             const MemberFilter& is_wanted) {
    BoundedText text(read);
    std::istream stream(&text);
    nlohmann::json root;
    BoundedBuilder builder(root, text, is_wanted);
    nlohmann::json::sax_parse(stream, &builder);
    return root;
}

}  // namespace rpcscope::output
