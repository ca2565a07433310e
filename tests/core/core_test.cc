#include <atomic>

#include "model/core/file.h"
#include "model/core/label_set.h"
#include "model/core/system.h"
#include "model/core/text.h"
#include "model/core/thread_team.h"
#include "tests/support/helpers.h"

namespace chaintag {
namespace {

TEST(LabelSetTest, EachSchemeAllowsOnlyItsWellFormedSteps) {
  constexpr Label kEdge = LabelSet::kBoundary;
  const LabelSet bio = Must(LabelSet::Create({"O", "B-X", "I-X", "I-Y"}, Scheme::kBio));
  EXPECT_TRUE(bio.Allows(1, 2) && bio.Allows(2, 2) && bio.Allows(2, kEdge) && bio.Allows(0, 1));
  EXPECT_FALSE(bio.Allows(kEdge, 2) || bio.Allows(0, 2) || bio.Allows(1, 3));
  const LabelSet iob1 = Must(LabelSet::Create(bio.names(), Scheme::kIob1));
  EXPECT_TRUE(iob1.Allows(kEdge, 2) && iob1.Allows(2, 1) && iob1.Allows(2, 3));
  EXPECT_FALSE(iob1.Allows(kEdge, 1) || iob1.Allows(0, 1) || iob1.Allows(3, 1));
  const LabelSet bmes = Must(LabelSet::Create({"B", "M", "E", "S"}, Scheme::kBmes));
  EXPECT_TRUE(bmes.Allows(0, 2) && bmes.Allows(2, 3) && bmes.Allows(3, kEdge) && bmes.Allows(1, 1));
  EXPECT_FALSE(bmes.Allows(0, kEdge) || bmes.Allows(0, 3) || bmes.Allows(kEdge, 2) ||
               bmes.Allows(3, 1));
}

TEST(LabelSetTest, ALabelMustFitItsScheme) {
  EXPECT_THAT(LabelSet::Create({"O", "S-X"}, Scheme::kBio).status(),
              FailsWith("\"S-X\" does not fit the bio scheme"));
  EXPECT_EQ(LabelSet::SchemeFitting(std::vector<std::string>{"B-X", "U-X", "L-X"}), Scheme::kBilou);
  EXPECT_EQ(LabelSet::SchemeFitting(std::vector<std::string>{"IN", "O"}), Scheme::kNone);
}

TEST(TextTest, EscapingIsPrintableAndReversible) {
  const std::string bytes = "a\\b\n\t\xFF北\xE5\x8C";
  EXPECT_EQ(EscapeBytes(bytes), R"(a\\b\x0A\x09\xFF北\xE5\x8C)");
  EXPECT_EQ(UnescapeBytes(EscapeBytes(bytes)), bytes);
  EXPECT_EQ(UnescapeBytes(R"(\d)"), std::nullopt);
}

TEST(TextTest, QuotedTextIsAlwaysOneLineOfUtf8) {
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random.Below(62), 'a');
    for (size_t i = random.Below(6); i > 0; --i)
      bytes += random.Chance(0.5) ? "北" : std::string(1, static_cast<char>(random.Below(256)));
    const std::string quoted = Quoted(bytes);
    ASSERT_TRUE(IsUtf8(quoted) && !quoted.contains('\n')) << EscapeBytes(bytes);
  }
}

TEST(SystemTest, AContainersLimitsApply) {
  const TemporaryFolder version2;
  version2.Write("sys/fs/cgroup/cpu.max", "50000 100000\n");
  version2.Write("sys/fs/cgroup/memory.max", "1048576\n");
  EXPECT_EQ(AvailableCores(version2.path()), 1);
  EXPECT_EQ(TotalMemory(version2.path()), 1048576);
  version2.Write("sys/fs/cgroup/cpu.max", "max 100000\n");
  EXPECT_EQ(AvailableCores(version2.path()), AvailableCores("/no/such/folder"));
}

TEST(SystemTest, TheLeastLimitOfItsGroupAndThoseAboveApplies) {
  const TemporaryFolder systemd;
  systemd.Write("proc/self/cgroup", "0::/a.slice/b.service\n");
  systemd.Write("sys/fs/cgroup/a.slice/memory.max", "2000\n");
  systemd.Write("sys/fs/cgroup/a.slice/b.service/memory.max", "3000\n");
  systemd.Write("sys/fs/cgroup/a.slice/b.service/cpu.max", "50000 100000\n");
  systemd.Write("sys/fs/cgroup/other.slice/memory.max", "1000\n");
  EXPECT_EQ(TotalMemory(systemd.path()), 2000);
  EXPECT_EQ(AvailableCores(systemd.path()), 1);
  const TemporaryFolder slurm;
  slurm.Write("proc/self/cgroup", "5:cpuset:/x\n4:memory:/job/step\n3:cpu,cpuacct:/job\n");
  slurm.Write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "5000\n");
  slurm.Write("sys/fs/cgroup/memory/job/step/memory.limit_in_bytes", "9223372036854771712\n");
  slurm.Write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "100000\n");
  slurm.Write("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(TotalMemory(slurm.path()), 5000);
  EXPECT_EQ(AvailableCores(slurm.path()), 1);
}

TEST(AtomicFileTest, NothingChangesUntilCommit) {
  const TemporaryFolder folder;
  const std::string path = folder.Write("file", "old");
  {
    AtomicFile abandoned = Must(AtomicFile::Create(path));
    ASSERT_TRUE(abandoned.Write("half").ok());
  }
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
  AtomicFile file = Must(AtomicFile::Create(path));
  ASSERT_TRUE(file.Write("new").ok());
  EXPECT_EQ(ContentOf(path), "old");
  ASSERT_TRUE(file.Commit().ok());
  EXPECT_EQ(ContentOf(path), "new");
}

TEST(ThreadTeamTest, RunsEachPartOnceAndPassesOnExceptions) {
  ThreadTeam team(4);
  std::vector<std::atomic<int>> runs(1000);
  team.ParallelFor(runs.size(), [&](size_t index) { ++runs[index]; });
  EXPECT_TRUE(std::all_of(runs.begin(), runs.end(),
                          [](const std::atomic<int>& count) { return count == 1; }));
  EXPECT_THROW(team.ParallelFor(8, [](size_t /*index*/) { throw std::bad_alloc(); }),
               std::bad_alloc);
}

}  // namespace
}  // namespace chaintag
