#include "output/flame/flame_tree.h"

#include <algorithm>

namespace rpcscope::output {

FlameNode& FlameNode::child(std::string_view child_name) {
    const auto place = std::partition_point(children.begin(), children.end(),
                                            [&](const FlameNode& node) { return node.name < child_name; });
    if (place != children.end() && place->name == child_name) return *place;
    return *children.insert(place, {.name = std::string(child_name), .phase = phase});
}

FlameNode& FlameNode::child(correlate::Phase child_phase) {
    const auto place = std::partition_point(children.begin(), children.end(),
                                            [&](const FlameNode& node) { return node.phase < child_phase; });
    if (place != children.end() && place->phase == child_phase) return *place;
    return *children.insert(place, {.name = std::string(name_of(child_phase)), .phase = child_phase});
}

FlameNode& FlameNode::descend(const report::StackNames& names) {
    FlameNode* node = this;
    for (const std::string& frame : names) node = &node->child(frame);
    return *node;
}

Duration FlameNode::total() const {
    Duration sum = self;
    for (const FlameNode& node : children) sum += node.total();
    return sum;
}

}  // namespace rpcscope::output
