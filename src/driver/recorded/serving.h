// Matches a load with the entries of the prebuilt folder.
#pragma once

#include "driver/recorded/entries.h"

// The best entry of the prebuilt folder that may serve the load, or NULL. Only after an error with a code
// must the load not be built instead.
const RecordedLoad *entry_find(Arena *arena, Load *load, Error *error);
// Readies this process for its binary, and adds it to the recording that is being made.
bool entry_serve(Arena *arena, const Load *load, const RecordedLoad *entry, Error *error);
// After a load that no entry served was built, or was not. Says what differs.
void note_miss(Arena *arena, Load *load);
bool explain_miss(Arena *arena, Load *load, Error *error); // returns false
