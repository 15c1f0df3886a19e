// Builds the kinds of option that many rules have.
import { z } from "zod";

export const threshold = (value: number, description: string) =>
  z.number().nonnegative().default(value).describe(description);

export const share = (value: number, description: string) =>
  z.number().min(0).max(1).default(value).describe(description);
