#pragma once

#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

namespace rpcscope::inline base {

/// A queue in one piece of memory. Unlike std::deque it allocates nothing as elements pass through it, and
/// is indexed without a division. Adding or removing an element can move the others.
template <typename Element>
class SlidingVector {
  public:
    using Iterator = typename std::vector<Element>::iterator;

    [[nodiscard]] bool empty() const { return first_ == elements_.size(); }
    [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(end() - begin()); }

    auto begin() { return elements_.begin() + static_cast<std::ptrdiff_t>(first_); }
    auto end() { return elements_.end(); }
    auto rbegin() { return elements_.rbegin(); }
    auto rend() { return std::reverse_iterator(begin()); }
    [[nodiscard]] auto begin() const { return elements_.begin() + static_cast<std::ptrdiff_t>(first_); }
    [[nodiscard]] auto end() const { return elements_.end(); }
    [[nodiscard]] auto rbegin() const { return elements_.rbegin(); }
    [[nodiscard]] auto rend() const { return std::reverse_iterator(begin()); }

    Element& operator[](std::size_t index) { return elements_[first_ + index]; }
    const Element& operator[](std::size_t index) const { return elements_[first_ + index]; }
    Element& front() { return elements_[first_]; }
    Element& back() { return elements_.back(); }
    [[nodiscard]] const Element& back() const { return elements_.back(); }

    template <typename... Arguments>
    Element& emplace_back(Arguments&&... arguments) {
        make_room();
        return elements_.emplace_back(std::forward<Arguments>(arguments)...);
    }
    void push_back(Element element) { emplace_back(std::move(element)); }
    void pop_back() { elements_.pop_back(); }

    /// What the element owns is let go only later. The room that a burst took is given back.
    void pop_front() {
        constexpr std::size_t small = 64;
        ++first_;
        if (elements_.capacity() > small && size() < elements_.capacity() / 16) {
            elements_ =
                std::vector<Element>(std::make_move_iterator(begin()), std::make_move_iterator(end()));
            first_ = 0;
        }
        if (empty()) clear();
    }

    void erase(Iterator first, Iterator last) { elements_.erase(first, last); }

    void clear() {
        elements_.clear();
        first_ = 0;
    }

  private:
    // With at least half of the room to gain, an element is moved once on average.
    void make_room() {
        if (elements_.size() < elements_.capacity() || first_ < size()) return;
        elements_.erase(elements_.begin(), begin());
        first_ = 0;
    }

    std::vector<Element> elements_;
    std::size_t first_ = 0;
};

}  // namespace rpcscope::inline base
