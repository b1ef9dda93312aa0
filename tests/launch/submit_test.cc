#include <gmock/gmock.h>

#include "launch/submit/message_store.h"
#include "launch/submit/turns.h"

namespace gpuvane {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Turns turns_of(const std::vector<Contender>& jobs) {
  std::vector<const Contender*> contenders;
  contenders.reserve(jobs.size());
  for (const Contender& job : jobs) contenders.push_back(&job);
  return take_turns(contenders);
}

TEST(Turns, AFullMachineHasOneWaiterWhateverTheSizes) {
  std::vector<Contender> jobs;
  for (JobId id = 1; id <= 1000; ++id) jobs.push_back({.id = id, .need = {.mib = 50'000 - id}});
  EXPECT_THAT(turns_of(jobs).start, ElementsAre(1));
  jobs[0].has_waiter = true;
  jobs[0].room = Room{.free_mib = {512}};
  EXPECT_THAT(turns_of(jobs).start, IsEmpty());
  jobs[0].room = Room{.free_mib = {49'500}};
  EXPECT_THAT(turns_of(jobs).start, ElementsAre(500));
}

TEST(Turns, AnUrgentJobMakesOnlyThoseOnItsCardsStepBack) {
  const Turns turns = turns_of({{.id = 1, .lane = "a", .cards = "0,1", .has_waiter = true, .room = Room()},
                                {.id = 2, .lane = "b", .cards = "2", .has_waiter = true, .room = Room()},
                                {.id = 3, .priority = 1, .lane = "c", .cards = "1"}});
  EXPECT_THAT(turns.start, ElementsAre(3));
  EXPECT_THAT(turns.stop, ElementsAre(1));
}

TEST(Turns, AWaiterThatKeepsFailingHoldsUpOnlyItsOwnLane) {
  EXPECT_THAT(
      turns_of({{.id = 1, .lane = "a", .is_resting = true}, {.id = 2, .lane = "a"}, {.id = 3, .lane = "b"}}).start,
      ElementsAre(3));
}

TEST(Turns, LateJobsGetTheirLastTriesOneAfterAnother) {
  EXPECT_THAT(
      turns_of({{.id = 1, .has_waiter = true, .room = Room()}, {.id = 2, .is_late = true}, {.id = 3, .is_late = true}})
          .start,
      ElementsAre(2));
}

TEST(MessageStore, FindsWhatWasNotErased) {
  const auto store = MessageStore::make();
  ASSERT_TRUE(store);
  const std::vector<Message> messages{
      {"a", "@\n"}, {"b", std::string(10'000, 'x')}, {"c", std::string(5000, 'y')}, {"d"}};
  std::vector<ByteRange> places;
  places.reserve(messages.size());
  for (const Message& message : messages) places.push_back(*store->add(message));
  store->erase(places[1]);
  store->erase(places[3]);
  std::vector<Message> found;
  store->for_each([&](ByteRange /*where*/, const Message& message) { found.push_back(message); });
  EXPECT_THAT(found, ElementsAre(messages[0], messages[2]));
}

}  // namespace
}  // namespace gpuvane
