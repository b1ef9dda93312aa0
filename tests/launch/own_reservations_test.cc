#include "launch/ledger/own_reservations.h"

#include <unistd.h>

#include <cstdlib>

#include <gmock/gmock.h>

namespace gpuvane {
namespace {

class OwnReservationsTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(directory.data()), nullptr);
    setenv("GPUVANE_LEASE_DIR", directory.c_str(), 1);
    ledger.emplace(*Ledger::open());
  }

  void TearDown() override {
    unsetenv("GPUVANE_LEASE_DIR");
    rmdir(directory.c_str());
  }

  static LedgerHandle reserve(EntryId id, double mib) {
    LedgerHandle handle = *open_ledger_handle();
    handle.prefer_id(id);
    EXPECT_TRUE(handle.reserve(std::array{SlotShare{1, mib}}, WallTime(1000s)));
    return handle;
  }

  LedgerHandle start_job(double mib) {
    LedgerHandle handle = reserve(own.next_id(), mib);
    own.remember(*ledger, handle.id());
    EXPECT_TRUE(own.read(*ledger));
    EXPECT_TRUE(handle.name_keeper(static_cast<int>(mib)));
    EXPECT_TRUE(own.read(*ledger));
    return handle;
  }

  // Of each reservation, the MiB and the keeper.
  static std::vector<std::pair<double, int>> contents(const Result<LedgerEntries>& read) {
    std::vector<std::pair<double, int>> all;
    for (const ReservationEntry& entry : read->reservations) all.emplace_back(*entry.shares.at(0).mib, entry.keeper);
    return all;
  }

  std::string directory = testing::TempDir() + "ledger-XXXXXX";
  std::optional<Ledger> ledger;
  OwnReservations own;
};

TEST_F(OwnReservationsTest, GiveWhatAWholeReadingGivesAlsoWithOthersAmongThem) {
  const LedgerHandle first = start_job(100);
  const LedgerHandle other = reserve(own.next_id(), 7);
  ASSERT_TRUE(own.read(*ledger));
  const LedgerHandle second = start_job(200);
  const LedgerHandle third = start_job(300);
  const LedgerHandle last = reserve(third.id() + 1, 9);

  EXPECT_THAT(contents(own.read(*ledger)), testing::SizeIs(5));
  EXPECT_EQ(contents(own.read(*ledger)), contents(Ledger::open()->read()));
}

TEST_F(OwnReservationsTest, NoOtherLauncherGetsTheIdOfOneThatHasEndedUnnoticed) {
  const LedgerHandle job = start_job(100);
  job.release();
  EXPECT_THAT(contents(Ledger::open()->read()), testing::IsEmpty());
  const LedgerHandle other = reserve(job.id(), 7);
  EXPECT_NE(other.id(), job.id());
  EXPECT_THAT(contents(own.read(*ledger)), testing::UnorderedElementsAre(std::pair(100, 100), std::pair(7, 0)));

  own.forget(*ledger, job.id());
  EXPECT_THAT(contents(own.read(*ledger)), testing::ElementsAre(std::pair(7, 0)));
  EXPECT_EQ(reserve(job.id(), 1).id(), job.id());
}

}  // namespace
}  // namespace gpuvane
