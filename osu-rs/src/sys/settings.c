/* The library's control variables, through MPI_T, whose types and constants are macros. */
#include <mpi.h>
#include <stdio.h>

/* The number of variables, or -1. Open MPI loads every component for this. */
int osu_settings_open(void)
{
    int level, count;
    if (MPI_T_init_thread(MPI_THREAD_SINGLE, &level) != MPI_SUCCESS)
        return -1;
    return MPI_T_cvar_get_num(&count) == MPI_SUCCESS ? count : 0;
}

void osu_settings_close(void)
{
    MPI_T_finalize();
}

static int describe(int index, char *name, int room, MPI_Datatype *type, MPI_T_enum *choices)
{
    int verbosity, help_room = 0, object, scope;
    return MPI_T_cvar_get_info(index, name, &room, &verbosity, type, choices, NULL, &help_room, &object,
                               &scope) == MPI_SUCCESS &&
           object == MPI_T_BIND_NO_OBJECT;
}

/* Fails for a variable that is gone, or that has a value for each communicator or window. */
int osu_setting_name(int index, char *name, int room)
{
    MPI_Datatype type;
    MPI_T_enum choices;
    return describe(index, name, room, &type, &choices);
}

int osu_setting_help(int index, char *text, int room)
{
    int name_room = 0, verbosity, object, scope;
    MPI_Datatype type;
    MPI_T_enum choices;
    return MPI_T_cvar_get_info(index, NULL, &name_room, &verbosity, &type, &choices, text, &room, &object,
                               &scope) == MPI_SUCCESS;
}

/* Gives an integer variable a new value, and leaves its old one in that place. */
int osu_setting_swap(int index, int *value)
{
    char name[256];
    int count, new_value = *value;
    MPI_Datatype type;
    MPI_T_enum choices;
    MPI_T_cvar_handle handle;
    if (!describe(index, name, sizeof name, &type, &choices) || type != MPI_INT ||
        MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) != MPI_SUCCESS)
        return 0;
    int is_written = count == 1 && MPI_T_cvar_read(handle, value) == MPI_SUCCESS &&
                     MPI_T_cvar_write(handle, &new_value) == MPI_SUCCESS;
    MPI_T_cvar_handle_free(&handle);
    return is_written;
}

static int name_choice(MPI_T_enum choices, int number, char *text, int room)
{
    int count, value, none = 0;
    if (choices == MPI_T_ENUM_NULL || MPI_T_enum_get_info(choices, &count, NULL, &none) != MPI_SUCCESS)
        return 0;
    for (int item = 0; item < count; item++) {
        int length = room;
        if (MPI_T_enum_get_item(choices, item, &value, text, &length) == MPI_SUCCESS && value == number)
            return 1;
    }
    return 0;
}

/* The name that the variable's enumeration has for a number. */
int osu_setting_choice(int index, int number, char *text, int room)
{
    MPI_Datatype type;
    MPI_T_enum choices;
    return describe(index, text, room, &type, &choices) && name_choice(choices, number, text, room);
}

/* Writes the value as text. */
int osu_setting_value(int index, char *text, int room)
{
    /* Open MPI copies a string whole, whatever length it has stated. This is the most that Linux
     * lets a variable of the environment hold. */
    static union {
        char text[128 * 1024 + 1];
        _Bool flag;
        int number;
        unsigned natural;
        unsigned long size;
        unsigned long long wide;
        double real;
    } value;
    MPI_Datatype type;
    MPI_T_enum choices;
    MPI_T_cvar_handle handle;
    int count;
    if (!describe(index, text, room, &type, &choices) ||
        MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) != MPI_SUCCESS)
        return 0;
    value.wide = 0;
    int fits = type == MPI_CHAR ? count < (int)sizeof value.text : count == 1;
    int is_read = fits && MPI_T_cvar_read(handle, &value) == MPI_SUCCESS;
    MPI_T_cvar_handle_free(&handle);
    if (!is_read)
        return 0;
    if (type == MPI_CHAR)
        return snprintf(text, room, "%s", value.text) < room;
    if (type == MPI_C_BOOL)
        return snprintf(text, room, "%s", value.flag ? "true" : "false") < room;
    if (type == MPI_INT)
        return name_choice(choices, value.number, text, room) || snprintf(text, room, "%d", value.number) < room;
    if (type == MPI_UNSIGNED)
        return snprintf(text, room, "%u", value.natural) < room;
    if (type == MPI_UNSIGNED_LONG)
        return snprintf(text, room, "%lu", value.size) < room;
    if (type == MPI_UNSIGNED_LONG_LONG)
        return snprintf(text, room, "%llu", value.wide) < room;
    return type == MPI_DOUBLE && snprintf(text, room, "%g", value.real) < room;
}
