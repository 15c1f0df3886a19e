// Runs before each test file that shares a process with others.
import { vi } from "vitest";

// Every file gets a new copy of the rig and its fixtures, so that none depends on the files that ran before it.
// Node has loaded the built product and the packages, and those stay.
vi.resetModules();
