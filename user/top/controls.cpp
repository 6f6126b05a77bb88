#include "top/controls.h"

#include "top/listings.h"

namespace rpcscope::top {
namespace {

constexpr std::size_t max_filter_length = 48;

void show_latest(State& state) {
    if (state.is_paused) return;
    state.shown = state.latest;
    if (state.page == Page::details && find_subject(*state.shown, state.view, state.selected))
        state.opened = state.shown;
}

void edit_filter(State& state, Key pressed) {
    if (pressed == Key::escape) state.filter.clear();
    if (pressed == Key::backspace && !state.filter.empty()) state.filter.pop_back();
    if (pressed >= key(' ') && pressed <= key('~') && state.filter.size() < max_filter_length)
        state.filter += static_cast<char>(pressed);
    state.is_typing_filter = pressed != Key::enter && pressed != Key::escape;
}

void switch_view(State& state, std::size_t index) {
    state.view = static_cast<View>(index % view_count);
    state.page = Page::none;
    state.selected.clear();
}

void toggle_page(State& state, Page page) {
    state.page = state.page == page ? Page::none : page;
    state.scroll = 0;
}

/// A position from 0 to `last`.
std::size_t moved(std::size_t from, Key pressed, std::size_t leap, std::size_t last) {
    from = std::min(from, last);
    if (pressed == Key::up || pressed == key('k')) return from - std::min<std::size_t>(from, 1);
    if (pressed == Key::down || pressed == key('j')) return std::min(from + 1, last);
    if (pressed == Key::page_up) return from - std::min(from, leap);
    if (pressed == Key::page_down) return std::min(from + leap, last);
    if (pressed == Key::home) return 0;
    return pressed == Key::end ? last : from;
}

void press_on_page(State& state, Key pressed, const Canvas& canvas) {
    if (pressed == Key::escape || pressed == Key::enter || pressed == Key::backspace) {
        state.page = Page::none;
    } else {
        state.scroll = moved(state.scroll, pressed, screenful(state, canvas), scroll_limit(state, canvas));
    }
}

void press_on_table(State& state, Key pressed, const Canvas& canvas) {
    if (pressed == key('/')) state.is_typing_filter = true;
    if (pressed == key('/') || pressed == Key::escape) return state.filter.clear();
    const Listing listing = listing_of(state);
    if (pressed == key('s') || pressed == key('r')) {
        if (pressed == key('r')) state.order().is_reversed = !state.order().is_reversed;
        if (pressed == key('s')) state.order() = {(listing.sorted_by + 1) % listing.headings.size()};
        return state.selected.clear();
    }
    if (listing.entries.empty()) return;
    const std::size_t from = listing.position_of(state.selected);
    const std::size_t to = moved(from, pressed, screenful(state, canvas), listing.entries.size() - 1);
    if (to != from || pressed == Key::enter) state.selected = listing.entries[to].key;
    if (pressed != Key::enter) return;
    state.opened = state.shown;
    toggle_page(state, Page::details);
}

}  // namespace

State after_key(State state, Key pressed, const Canvas& canvas) {
    const auto view = static_cast<std::size_t>(state.view);
    const std::size_t digit = static_cast<std::size_t>(pressed) - '1';
    if (state.is_typing_filter) {
        edit_filter(state, pressed);
    } else if (pressed == key('q')) {
        state.wants_to_quit = true;
    } else if (digit < view_count) {
        switch_view(state, digit);
    } else if (pressed == Key::tab || pressed == Key::right) {
        switch_view(state, view + 1);
    } else if (pressed == Key::back_tab || pressed == Key::left) {
        switch_view(state, view + view_count - 1);
    } else if (pressed == key('p') || pressed == key(' ')) {
        state.is_paused = !state.is_paused;
        show_latest(state);
    } else if (pressed == key('?') || pressed == key('h')) {
        toggle_page(state, Page::help);
    } else if (pressed == key('f')) {
        toggle_page(state, Page::findings);
    } else if (state.page == Page::none) {
        press_on_table(state, pressed, canvas);
    } else {
        press_on_page(state, pressed, canvas);
    }
    return state;
}

State after_period(State state, std::shared_ptr<const report::PeriodReport> period) {
    state.latest = std::move(period);
    show_latest(state);
    return state;
}

}  // namespace rpcscope::top
