#include "interchange/scan/reshaping.h"

#include <algorithm>
#include <utility>

namespace colonnade::interchange {

// A map's entry has a key and a value whatever their names.
Reshaping::Reshaping(Field& stored, const Field& wanted) {
  if (stored.kind != wanted.kind || !stored.is_nested()) return;
  const bool goes_by_position = stored.kind != Kind::kStruct || wanted.id == 0;
  if (goes_by_position && stored.children.size() != wanted.children.size()) return;
  const std::vector<Field> before = std::exchange(stored.children, {});
  for (const Field& member : wanted.children) {
    const auto is_it = [&](const Field& old) { return old.id != 0 ? old.id == member.id : old.name == member.name; };
    const auto found = goes_by_position ? before.begin() + std::ssize(sources_) : std::ranges::find_if(before, is_it);
    sources_.push_back(found == before.end() ? -1 : int(found - before.begin()));
    Field& child = stored.children.emplace_back(found == before.end() ? Field{} : *found);
    if (!goes_by_position) child.name = member.name;
    children_.emplace_back(child, member);
  }
}

void Reshaping::apply(Array& array) const {
  if (sources_.empty()) return;
  const std::vector<Array> before = std::exchange(array.children, {});
  for (size_t i = 0; i < sources_.size(); ++i)
    children_[i].apply(
        array.children.emplace_back(sources_[i] < 0 ? Array{.length = INT64_MAX} : before.at(sources_[i])));
}

}  // namespace colonnade::interchange
