create table ticks (tick integer not null);
