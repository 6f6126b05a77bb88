#include "report/filters.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/units.h"

namespace rpcscope::report {
namespace {

constexpr unsigned address_bits = 128;
constexpr unsigned ipv4_mapping_bits = 96;

}  // namespace

std::optional<Network> Network::parse(const std::string& text) {
    const std::size_t slash = text.find('/');
    const std::optional<Address> address = Address::parse(text.substr(0, slash));
    if (!address) return std::nullopt;
    if (slash == std::string::npos) return Network{*address, address_bits};

    const unsigned implied_bits = text.find(':') == std::string::npos ? ipv4_mapping_bits : 0;
    const char* const end = text.data() + text.size();
    unsigned bits = 0;
    const auto parsed = std::from_chars(text.data() + slash + 1, end, bits);
    if (parsed.ec != std::errc{} || parsed.ptr != end || bits > address_bits - implied_bits) {
        return std::nullopt;
    }
    return Network{*address, implied_bits + bits};
}

bool Network::contains(const Address& candidate) const {
    const unsigned whole_bytes = prefix_bits / 8;
    const unsigned spare_bits = prefix_bits % 8;
    if (!std::equal(address.bytes.begin(), address.bytes.begin() + whole_bytes, candidate.bytes.begin())) {
        return false;
    }
    return spare_bits == 0 ||
           (address.bytes[whole_bytes] ^ candidate.bytes[whole_bytes]) >> (8 - spare_bits) == 0;
}

std::string to_string(const Network& network) {
    std::string host = to_string(network.address);
    if (network.prefix_bits == address_bits) return host;
    if (!network.address.is_ipv4()) return host + "/" + std::to_string(network.prefix_bits);
    if (network.prefix_bits < ipv4_mapping_bits) {
        return "::ffff:" + host + "/" + std::to_string(network.prefix_bits);
    }
    return host + "/" + std::to_string(network.prefix_bits - ipv4_mapping_bits);
}

std::vector<std::string> Filters::values_of(Filter filter) const {
    const auto texts_of = [](const auto& values) {
        using std::to_string;
        std::vector<std::string> texts;
        texts.reserve(values.size());
        for (const auto& value : values) texts.push_back(to_string(value));
        return texts;
    };
    switch (filter) {
        case Filter::peer: return texts_of(peers);
        case Filter::procedure: return procedures;
        case Filter::status: return statuses;
        case Filter::uid: return texts_of(uids);
        case Filter::export_id: return texts_of(exports);
        case Filter::volume: return volumes;
        case Filter::object: return objects;
    }
    return {};
}

bool Filters::has(Filter filter) const {
    return !values_of(filter).empty();
}

bool Filters::selects_calls() const {
    return std::ranges::any_of(all_filters, [this](Filter filter) { return has(filter); });
}

std::vector<std::string> options_of(const Filters& filters, Filter filter) {
    std::vector<std::string> options = filters.values_of(filter);
    for (std::string& value : options) {
        const std::string_view quote = value.find_first_of(" ()") == std::string::npos ? "" : "'";
        value = fmt::format("--{0} {1}{2}{1}", name_of(filter), quote, value);
    }
    return options;
}

std::vector<std::string> options_of(const Filters& filters) {
    std::vector<std::string> options;
    for (const Filter filter : all_filters)
        std::ranges::move(options_of(filters, filter), std::back_inserter(options));
    if (filters.slower_than) options.push_back("--slower-than " + duration_text(*filters.slower_than));
    return options;
}

Exclusions& Exclusions::operator+=(const Exclusions& other) {
    encrypted += other.encrypted;
    for (const Filter filter : all_filters) {
        (*this)[filter].calls += other[filter].calls;
        (*this)[filter].lacking += other[filter].lacking;
    }
    return *this;
}

}  // namespace rpcscope::report
