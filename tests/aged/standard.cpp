// repairs: stdint.h; cstdint; float.h; limits.h; assert.h; stdio.h; string.h; cstring; limits; stdexcept; iostream
// repairs: algorithm; numeric; functional; memory; vector; tuple; utility; mutex; thread; chrono
namespace std {}

bool sizes() { return sizeof(uint32_t) == 4 && sizeof(std::uintptr_t) == sizeof(void *); }
bool limits() { return FLT_MAX > 1e38f && INT_MAX == std::numeric_limits<int>::max(); }
void checked(int n) { assert(n); }
void print() { printf("%d", 1); }
void stream() { std::cout << 1; }
void copy(char *to) { memcpy(to, "a", 2); }
void clear(char *to) { std::memset(to, 0, 2); }
void refuse() { throw std::runtime_error("no"); }
void order(int *at) { std::sort(at, at + 2); }
int total(int *at) { return std::accumulate(at, at + 2, 0); }
int swapped(int n) { return std::exchange(n, 2); }
std::function<void()> callback;
std::unique_ptr<int> owned;
std::vector<int> list;
std::tuple<int> single;
std::mutex lock;
std::thread *worker;
std::chrono::seconds *pause_for;

extern "C" int check() { return sizes() && limits(); }
