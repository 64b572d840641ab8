#pragma pack(push, 2)
struct tight { char tag; int value; };
#pragma pack(pop)
